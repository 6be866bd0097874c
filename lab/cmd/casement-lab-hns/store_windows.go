package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/Microsoft/hcsshim/hcn"
)

const storePath = `C:\windows\hns.json`

// stored is what may outlast a boot.
type stored struct {
	Networks      map[string]*hcn.HostComputeNetwork
	Endpoints     map[string]*hcn.HostComputeEndpoint
	LoadBalancers map[string]*hcn.HostComputeLoadBalancer
}

func (m *model) persist() error {
	if err := os.WriteFile(storePath+".new", encode(stored{m.networks, m.endpoints, m.balancers}), 0o644); err != nil {
		return err
	}
	return os.Rename(storePath+".new", storePath)
}

// restore brings back the persistent networks with their remote endpoints, and the load balancers.
func (m *model) restore() error {
	data, err := os.ReadFile(storePath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	last, decodeErr := decode[stored](data)
	if err := errors.Join(err, decodeErr); err != nil {
		return err
	}
	m.networks = last.Networks
	m.endpoints = last.Endpoints
	m.balancers = last.LoadBalancers
	for id, n := range m.networks {
		if n.Flags&hcn.EnableNonPersistent != 0 {
			m.deleteNetwork(id)
		}
	}
	for id, e := range m.endpoints {
		if !isRemote(e) {
			m.deleteEndpoint(id)
		}
	}
	return nil
}

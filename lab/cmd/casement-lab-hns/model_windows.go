package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/Microsoft/hcsshim/hcn"

	"github.com/casement-project/casement/lab/hns"
)

// hresult is an error with the code that the caller gets.
type hresult uint32

func (h hresult) Error() string { return fmt.Sprintf("0x%08X", uint32(h)) }

const (
	errNotFound    hresult = 0x80070490
	errExists      hresult = 0x800700B7
	errInvalid     hresult = 0x80070057
	errUnsupported hresult = 0x80004001
)

// model is all that HNS holds. The maps' keys are IDs, in lower case.
type model struct {
	networks   map[string]*hcn.HostComputeNetwork
	endpoints  map[string]*hcn.HostComputeEndpoint
	namespaces map[string]*hcn.HostComputeNamespace
	balancers  map[string]*hcn.HostComputeLoadBalancer
	detached   []hns.Endpoint
	problems   []string
}

func newModel() *model {
	return &model{
		networks:   map[string]*hcn.HostComputeNetwork{},
		endpoints:  map[string]*hcn.HostComputeEndpoint{},
		namespaces: map[string]*hcn.HostComputeNamespace{},
		balancers:  map[string]*hcn.HostComputeLoadBalancer{},
	}
}

// result is how version 1 reports every outcome, and version 2 a failure.
type result struct {
	Success bool
	Error   string          `json:",omitempty"`
	Output  json.RawMessage `json:",omitempty"`
}

func (m *model) answer(c call) (hresult, []byte) {
	output, err := m.dispatch(c)
	if err == nil && !c.readsOnly() {
		err = m.persist()
	}
	if err == nil && c.kind == "v1" {
		return 0, encode(result{Success: true, Output: output})
	}
	if err == nil {
		return 0, output
	}
	code := errInvalid
	if errors.As(err, &code); code != errNotFound {
		m.problems = append(m.problems, fmt.Sprintf("%s %s %s: %v: %s", c.verb, c.kind, c.target, err, c.body))
	}
	if c.kind == "v1" {
		code = 0
	}
	return code, encode(result{Error: err.Error()})
}

func (c call) readsOnly() bool {
	return c.verb == "GET" || c.verb == "Enumerate" || c.verb == "Open" || c.verb == "Query"
}

func (m *model) dispatch(c call) ([]byte, error) {
	switch c.kind {
	case "v1":
		return m.serveV1(c)
	case "Network":
		return collection[hcn.HostComputeNetwork]{m.networks, m.createNetwork, modifyNetwork, m.deleteNetwork}.serve(c)
	case "Endpoint":
		create := func(id string, e *hcn.HostComputeEndpoint) error { return m.createEndpoint(id, c.target, e) }
		return collection[hcn.HostComputeEndpoint]{m.endpoints, create, nil, m.deleteEndpoint}.serve(c)
	case "Namespace":
		return collection[hcn.HostComputeNamespace]{m.namespaces, createNamespace, m.modifyNamespace, m.deleteNamespace}.serve(c)
	case "LoadBalancer":
		// kube-proxy modifies a load balancer only from version 15.5 of HNS.
		return collection[hcn.HostComputeLoadBalancer]{m.balancers, m.createLoadBalancer, nil, m.deleteLoadBalancer}.serve(c)
	}
	return nil, errUnsupported
}

// decode refuses unknown fields. Like all of encoding/json, it ignores the case of their names.
func decode[T any](data []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

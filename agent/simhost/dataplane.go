package simhost

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/casement-project/casement/agent/host"
)

// Dataplane is the part of HNS that network programs use and the agent does not. What it does counts as no Change.
type Dataplane struct{ hns hns }

// Dataplane is the view of somebody who is no process.
func (m *Machine) Dataplane() Dataplane { return Dataplane{hns{&view{m: m}}} }

// Dataplane is the machine's, and fails once the process has ended.
func (p *Process) Dataplane() Dataplane { return Dataplane{hns{&view{p.Machine, p}}} }

// LoadBalancer is all that HNS knows of one.
type LoadBalancer struct {
	host.LoadBalancer
	// Frontend is address:port/protocol. A node port has no address.
	Frontend string
}

func (d Dataplane) withNetwork(name string, do func(*Machine, *network) error) error {
	m := d.hns.m
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := d.hns.find(name)
	if err != nil {
		return err
	}
	return do(m, n)
}

// EnsureEndpoint returns the ID of the network's endpoint with an address, making a remote one if there is none.
func (d Dataplane) EnsureEndpoint(networkName, name, address string) (id string, err error) {
	err = d.withNetwork(networkName, func(m *Machine, n *network) error {
		if i := slices.IndexFunc(m.endpoints, func(e host.Endpoint) bool { return e.NetworkID == n.ID && e.Address == address }); i >= 0 {
			id = m.endpoints[i].ID
			return nil
		}
		id = m.newID()
		m.endpoints = append(m.endpoints, host.Endpoint{ID: id, Name: name, NetworkID: n.ID, Address: address, Remote: true})
		return nil
	})
	return id, err
}

// AddLoadBalancer returns the new load balancer's ID.
func (d Dataplane) AddLoadBalancer(frontend string, endpointIDs ...string) (string, error) {
	m := d.hns.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := d.hns.answers(); err != nil {
		return "", err
	}
	id := m.newID()
	m.balancers = append(m.balancers, LoadBalancer{host.LoadBalancer{ID: id, EndpointIDs: endpointIDs}, frontend})
	return id, nil
}

// Frontends maps each load balancer's frontend to the addresses of those of its endpoints that exist.
func (d Dataplane) Frontends() map[string][]string {
	m := d.hns.m
	m.mu.Lock()
	defer m.mu.Unlock()
	frontends := map[string][]string{}
	for _, balancer := range m.balancers {
		frontends[balancer.Frontend] = nil
		for _, endpoint := range m.endpoints {
			if slices.Contains(balancer.EndpointIDs, endpoint.ID) {
				frontends[balancer.Frontend] = append(frontends[balancer.Frontend], endpoint.Address)
			}
		}
	}
	return frontends
}

// SetPeers replaces a network's routes: each other node's subnet, and that node's address.
func (d Dataplane) SetPeers(networkName string, peers map[string]string) error {
	return d.withNetwork(networkName, func(_ *Machine, n *network) error {
		n.peers = peers
		return nil
	})
}

// Peers returns what SetPeers was given.
func (d Dataplane) Peers(networkName string) (peers map[string]string, err error) {
	err = d.withNetwork(networkName, func(_ *Machine, n *network) error {
		peers = maps.Clone(n.peers)
		return nil
	})
	return peers, err
}

// PodAddress returns the address of a pod whose sandbox exists, or "".
func (d Dataplane) PodAddress(uid string) string {
	m := d.hns.m
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pods[uid].Address
}

// AttachPod gives a pod an endpoint, at the first address from start on that no other pod, nor the host, has.
func (d Dataplane) AttachPod(networkName, uid string, start netip.Addr) (address string, err error) {
	err = d.withNetwork(networkName, func(m *Machine, n *network) error {
		subnet, err := netip.ParsePrefix(n.Subnet)
		if err != nil {
			return err
		}
		taken := map[string]bool{}
		for _, e := range slices.AppendSeq(slices.Clone(m.endpoints), maps.Values(m.pods)) {
			taken[e.Address] = taken[e.Address] || !e.Remote
		}
		for taken[start.String()] {
			start = start.Next()
		}
		if !subnet.Contains(start) {
			return fmt.Errorf("no address is free in %s", subnet)
		}
		address = start.String()
		if m.pods == nil {
			m.pods = map[string]host.Endpoint{}
		}
		m.pods[uid] = host.Endpoint{ID: m.newID(), Name: uid + "_" + networkName, NetworkID: n.ID, Address: address}
		m.endpoints = append(m.endpoints, m.pods[uid])
		return nil
	})
	return address, err
}

// DetachPod frees a pod's endpoint, if it has one.
func (d Dataplane) DetachPod(uid string) {
	m := d.hns.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.hns.alive() == nil {
		m.detachPod(uid)
	}
}

func (n *networking) detachPod(uid string) {
	n.dropEndpoint(n.pods[uid].ID)
	delete(n.pods, uid)
}

package simhost

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"

	"github.com/casement-project/casement/agent/host"
)

// networking is what a machine's HNS holds, and the name that the machine takes at its next boot.
type networking struct {
	networks  map[string]*network
	endpoints []host.Endpoint
	balancers []LoadBalancer
	// pods holds the endpoint of each sandbox, by pod UID. A sandbox outlives its network.
	pods          map[string]host.Endpoint
	lastID        int
	hostEndpoints int
	nextHostname  string
}

type network struct {
	host.Network
	persistent bool
	// peers maps each other node's subnet to that node's address.
	peers map[string]string
}

// bootNetworking forgets what Windows does: routes, attached endpoints, and networks that are not persistent.
// Load balancers stay, which is the worse case for whoever judges by them.
func (m *Machine) bootNetworking() {
	for name, n := range m.networks {
		if !n.persistent {
			m.dropNetwork(name)
		}
	}
	m.endpoints = slices.DeleteFunc(m.endpoints, func(e host.Endpoint) bool { return !e.Remote })
	clear(m.pods)
	clear(m.lists[Routes])
	if m.nextHostname != "" {
		m.settings.Hostname, m.nextHostname = m.nextHostname, ""
	}
}

func (n *networking) newID() string {
	n.lastID++
	return fmt.Sprintf("00000000-0000-4000-8000-%012x", n.lastID)
}

func (n *networking) dropNetwork(name string) {
	n.endpoints = slices.DeleteFunc(n.endpoints, func(e host.Endpoint) bool { return e.NetworkID == n.networks[name].ID })
	delete(n.networks, name)
}

func (n *networking) dropEndpoint(id string) (found bool) {
	before := len(n.endpoints)
	n.endpoints = slices.DeleteFunc(n.endpoints, func(e host.Endpoint) bool { return e.ID == id })
	return len(n.endpoints) < before
}

// Networks returns the names of the HNS networks, sorted.
func (m *Machine) Networks() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.networks))
}

// CreateNetwork makes an HNS network, unless there is one of that name. Its type defaults to Overlay.
func (m *Machine) CreateNetwork(name string, settings host.Network, persistent bool) error {
	return (&view{m: m}).createNetwork(name, settings, persistent)
}

// CreateNetwork is the machine's, and fails once the process has ended.
func (p *Process) CreateNetwork(name string, settings host.Network, persistent bool) error {
	return (&view{p.Machine, p}).createNetwork(name, settings, persistent)
}

// PreloadNetwork gives a new machine a persistent network, which counts as no change.
func (m *Machine) PreloadNetwork(name string, settings host.Network) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addNetwork(name, settings, true)
}

func (n *networking) addNetwork(name string, settings host.Network, persistent bool) {
	settings.ID = n.newID()
	settings.Name = name
	settings.Type = cmp.Or(settings.Type, "Overlay")
	if n.networks == nil {
		n.networks = map[string]*network{}
	}
	n.networks[name] = &network{Network: settings, persistent: persistent}
}

func (v *view) createNetwork(name string, settings host.Network, persistent bool) error {
	if slices.Contains(v.m.Networks(), name) {
		return nil
	}
	return v.changeNetworks("network-create", name, func() error {
		v.m.addNetwork(name, settings, persistent)
		return nil
	})
}

// changeNetworks loses the host routes. The first network and the last move the adapter, which cuts connections too.
func (v *view) changeNetworks(kind, name string, edit func() error) error {
	m, moved := v.m, false
	err := v.update(kind, name, func() error {
		before := len(m.networks)
		if err := edit(); err != nil {
			return err
		}
		moved = before == 0 || len(m.networks) == 0
		clear(m.lists[Routes])
		return nil
	})
	if cut := m.Settings().CutConnections; moved && cut != nil {
		cut()
	}
	return err
}

type hns struct{ *view }

// answers runs with the machine's tables locked, as does find.
func (h hns) answers() error { return cmp.Or(h.alive(), h.m.settings.HNSError) }

func (h hns) find(name string) (*network, error) {
	if err := h.answers(); err != nil {
		return nil, err
	}
	if n := h.m.networks[name]; n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("network %s: %w", name, fs.ErrNotExist)
}

func (h hns) Networks() ([]host.Network, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	if err := h.answers(); err != nil {
		return nil, err
	}
	var networks []host.Network
	for _, name := range slices.Sorted(maps.Keys(h.m.networks)) {
		networks = append(networks, h.m.networks[name].Network)
	}
	return networks, nil
}

func (h hns) Network(name string) (host.Network, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	n, err := h.find(name)
	if err != nil {
		return host.Network{}, err
	}
	return n.Network, nil
}

func (h hns) DeleteNetwork(name string) error {
	return h.changeNetworks("network-delete", name, func() error {
		_, err := h.find(name)
		if err == nil {
			h.m.dropNetwork(name)
		}
		return err
	})
}

func (h hns) Endpoints() ([]host.Endpoint, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	if err := h.answers(); err != nil {
		return nil, err
	}
	return slices.Clone(h.m.endpoints), nil
}

func (h hns) Endpoint(network, name string) (string, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	n, err := h.find(network)
	if err != nil {
		return "", err
	}
	for _, endpoint := range h.m.endpoints {
		if endpoint.NetworkID == n.ID && endpoint.Name == name {
			return endpoint.Address, nil
		}
	}
	return "", fmt.Errorf("endpoint %s: %w", name, fs.ErrNotExist)
}

// AddHostEndpoint gives each endpoint another address, so that a config from an earlier boot is wrong.
func (h hns) AddHostEndpoint(network, name string) error {
	return h.update("endpoint-create", name, func() error {
		n, err := h.find(network)
		if err != nil {
			return err
		}
		subnet, err := netip.ParsePrefix(n.Subnet)
		if err != nil {
			return err
		}
		address := subnet.Addr().As4()
		address[3] += byte(2 + h.m.hostEndpoints%200)
		h.m.hostEndpoints++
		endpoint := host.Endpoint{ID: h.m.newID(), Name: name, NetworkID: n.ID, Address: netip.AddrFrom4(address).String()}
		h.m.endpoints = append(h.m.endpoints, endpoint)
		return nil
	})
}

func (h hns) DeleteEndpoint(id string) error {
	return h.update("endpoint-delete", id, func() error {
		if err := h.answers(); err != nil || h.m.dropEndpoint(id) {
			return err
		}
		return fmt.Errorf("endpoint %s: %w", id, fs.ErrNotExist)
	})
}

func (h hns) LoadBalancers() ([]host.LoadBalancer, error) {
	h.m.mu.Lock()
	defer h.m.mu.Unlock()
	if err := h.answers(); err != nil {
		return nil, err
	}
	var balancers []host.LoadBalancer
	for _, balancer := range h.m.balancers {
		balancers = append(balancers, balancer.LoadBalancer)
	}
	return balancers, nil
}

func (h hns) DeleteLoadBalancer(id string) error {
	return h.update("balancer-delete", id, func() error {
		if err := h.answers(); err != nil {
			return err
		}
		i := slices.IndexFunc(h.m.balancers, func(b LoadBalancer) bool { return b.ID == id })
		if i < 0 {
			return fmt.Errorf("load balancer %s: %w", id, fs.ErrNotExist)
		}
		h.m.balancers = slices.Delete(h.m.balancers, i, i+1)
		return nil
	})
}

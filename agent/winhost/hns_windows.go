package winhost

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/Microsoft/hcsshim"

	"github.com/casement-project/casement/agent/host"
)

// hostCompartment is the network compartment of the machine itself.
const hostCompartment = 1

// hns uses the first version of the API, the only one that reports a network's management address
// on every supported Windows and attaches an endpoint to the host. It also lists thousands of objects in one call.
type hns struct{}

// opaque keeps a failure of HNS itself, such as a missing DLL, from passing for a missing network.
func opaque(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

func (hns) Networks() ([]host.Network, error) {
	listed, err := hcsshim.HNSListNetworkRequest("GET", "", "")
	var networks []host.Network
	for _, n := range listed {
		network := host.Network{ID: strings.ToLower(n.Id), Name: n.Name, Type: n.Type, ManagementIP: n.ManagementIP}
		if len(n.Subnets) > 0 {
			network.Subnet = n.Subnets[0].AddressPrefix
		}
		networks = append(networks, network)
	}
	return networks, opaque(err)
}

func (h hns) Network(name string) (host.Network, error) {
	networks, err := h.Networks()
	if err != nil {
		return host.Network{}, err
	}
	for _, network := range networks {
		if network.Name == name {
			return network, nil
		}
	}
	return host.Network{}, fmt.Errorf("network %s: %w", name, fs.ErrNotExist)
}

func (h hns) DeleteNetwork(name string) error {
	network, err := h.Network(name)
	if err != nil {
		return err
	}
	_, err = (&hcsshim.HNSNetwork{Id: network.ID}).Delete()
	return opaque(err)
}

func (hns) Endpoints() ([]host.Endpoint, error) {
	listed, err := hcsshim.HNSListEndpointRequest()
	var endpoints []host.Endpoint
	for _, e := range listed {
		endpoints = append(endpoints, host.Endpoint{
			ID:        strings.ToLower(e.Id),
			Name:      e.Name,
			NetworkID: strings.ToLower(e.VirtualNetwork),
			Address:   e.IPAddress.String(),
			Remote:    e.IsRemoteEndpoint,
		})
	}
	return endpoints, opaque(err)
}

func (h hns) Endpoint(networkName, name string) (string, error) {
	network, err := h.Network(networkName)
	if err != nil {
		return "", err
	}
	endpoints, err := h.Endpoints()
	if err != nil {
		return "", err
	}
	for _, endpoint := range endpoints {
		if endpoint.Name == name && endpoint.NetworkID == network.ID {
			return endpoint.Address, nil
		}
	}
	return "", fmt.Errorf("endpoint %s: %w", name, fs.ErrNotExist)
}

func (h hns) AddHostEndpoint(networkName, name string) error {
	network, err := h.Network(networkName)
	if err != nil {
		return err
	}
	endpoint, err := (&hcsshim.HNSEndpoint{Name: name, VirtualNetwork: network.ID}).Create()
	if err != nil {
		return opaque(err)
	}
	if err := endpoint.HostAttach(hostCompartment); err != nil {
		// Left there, it would be taken for an attached one.
		_, deleteErr := endpoint.Delete()
		return opaque(errors.Join(err, deleteErr))
	}
	return nil
}

// DeleteEndpoint asks the list whether a failure means "not found", since HNS says that only in the machine's language.
func (h hns) DeleteEndpoint(id string) error {
	_, err := (&hcsshim.HNSEndpoint{Id: id}).Delete()
	if err == nil {
		return nil
	}
	left, listErr := h.Endpoints()
	if listErr == nil && !slices.ContainsFunc(left, func(e host.Endpoint) bool { return e.ID == id }) {
		return fmt.Errorf("endpoint %s: %w", id, fs.ErrNotExist)
	}
	return opaque(err)
}

// LoadBalancers are called policy lists in this version of the API.
func (hns) LoadBalancers() ([]host.LoadBalancer, error) {
	listed, err := hcsshim.HNSListPolicyListRequest()
	var balancers []host.LoadBalancer
	for _, list := range listed {
		balancer := host.LoadBalancer{ID: strings.ToLower(list.ID)}
		for _, reference := range list.EndpointReferences { // "/endpoints/ID"
			balancer.EndpointIDs = append(balancer.EndpointIDs, strings.ToLower(path.Base(reference)))
		}
		balancers = append(balancers, balancer)
	}
	return balancers, opaque(err)
}

func (h hns) DeleteLoadBalancer(id string) error {
	_, err := (&hcsshim.PolicyList{ID: id}).Delete()
	if err == nil {
		return nil
	}
	left, listErr := h.LoadBalancers()
	if listErr == nil && !slices.ContainsFunc(left, func(b host.LoadBalancer) bool { return b.ID == id }) {
		return fmt.Errorf("load balancer %s: %w", id, fs.ErrNotExist)
	}
	return opaque(err)
}

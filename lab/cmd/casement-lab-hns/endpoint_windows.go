package main

import (
	"fmt"
	"net/netip"

	"github.com/Microsoft/hcsshim/hcn"
)

func isRemote(e *hcn.HostComputeEndpoint) bool { return e.Flags&hcn.EndpointFlagsRemoteEndpoint != 0 }

func addressOf(e *hcn.HostComputeEndpoint) string { return e.IpConfigurations[0].IpAddress }

func (m *model) createEndpoint(id, network string, e *hcn.HostComputeEndpoint) error {
	n := m.networks[network]
	if n == nil {
		return errNotFound
	}
	for _, policy := range e.Policies {
		if err := checkPolicy(policy.Type, policy.Settings); err != nil {
			return err
		}
	}
	subnet := netip.MustParsePrefix(subnetOf(n).IpAddressPrefix)
	if len(e.IpConfigurations) == 0 {
		e.IpConfigurations = []hcn.IpConfig{{IpAddress: m.freeAddress(network, subnet).String()}}
	}
	address, _ := netip.ParseAddr(addressOf(e))
	if !address.Is4() || !isRemote(e) && !subnet.Contains(address) {
		return fmt.Errorf("%q is not in %s", addressOf(e), subnet)
	}
	// kube-proxy expects that a pod may get the address of a remote endpoint.
	if local, remote := m.holders(network, address); local || remote && isRemote(e) {
		return errExists
	}
	if e.MacAddress == "" {
		e.MacAddress = macFor(address)
	}
	e.Id = id
	e.HostComputeNetwork = network
	e.IpConfigurations[0].PrefixLength = uint8(subnet.Bits())
	return nil
}

// holders says which kinds of endpoint have an address.
func (m *model) holders(network string, address netip.Addr) (local, remote bool) {
	for _, e := range m.endpoints {
		if e.HostComputeNetwork == network && addressOf(e) == address.String() {
			local = local || !isRemote(e)
			remote = remote || isRemote(e)
		}
	}
	return local, remote
}

// freeAddress returns the first after the gateway's.
func (m *model) freeAddress(network string, subnet netip.Prefix) netip.Addr {
	for address := subnet.Addr().Next().Next(); ; address = address.Next() {
		if local, remote := m.holders(network, address); !local && !remote {
			return address
		}
	}
}

func (m *model) deleteEndpoint(id string) {
	m.detach(m.endpoints[id])
	delete(m.endpoints, id)
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/Microsoft/hcsshim/hcn"
)

// createNetwork adds the two policies that flanneld waits for, from the adapter that the network names.
func (m *model) createNetwork(id string, n *hcn.HostComputeNetwork) error {
	if err := checkNetwork(n); err != nil {
		return err
	}
	for _, other := range m.networks {
		if other.Name == n.Name {
			return errExists
		}
	}
	address, err := adapterAddress(setting[hcn.NetAdapterNameNetworkPolicySetting](n, hcn.NetAdapterName).NetworkAdapterName)
	if err != nil {
		return err
	}
	n.Id = id
	provider := hcn.ProviderAddressNetworkPolicySetting{ProviderAddress: address.String()}
	n.Policies = append(n.Policies,
		hcn.NetworkPolicy{Type: hcn.ProviderAddress, Settings: encode(provider)},
		hcn.NetworkPolicy{Type: hcn.DrMacAddress, Settings: encode(hcn.DrMacAddressNetworkPolicySetting{Address: macFor(address)})})
	return nil
}

func checkNetwork(n *hcn.HostComputeNetwork) error {
	if len(n.Ipams) != 1 || len(n.Ipams[0].Subnets) != 1 || len(subnetOf(n).Routes) == 0 {
		return fmt.Errorf("%w: a network needs one subnet, with a route", errUnsupported)
	}
	_, err := netip.ParsePrefix(subnetOf(n).IpAddressPrefix)
	for _, raw := range subnetOf(n).Policies {
		policy, decodeErr := decode[hcn.SubnetPolicy](raw)
		err = errors.Join(err, decodeErr, checkPolicy(policy.Type, policy.Settings))
	}
	for _, policy := range n.Policies {
		err = errors.Join(err, checkPolicy(policy.Type, policy.Settings))
	}
	return err
}

func subnetOf(n *hcn.HostComputeNetwork) hcn.Subnet { return n.Ipams[0].Subnets[0] }

// adapterAddress takes any adapter but loopback if name is empty.
func adapterAddress(name string) (netip.Addr, error) {
	adapters, _ := net.Interfaces()
	for _, adapter := range adapters {
		addresses, _ := adapter.Addrs()
		for _, address := range addresses {
			prefix, _ := netip.ParsePrefix(address.String())
			if ip := prefix.Addr(); ip.Is4() && !ip.IsLoopback() && (name == "" || name == adapter.Name) {
				return ip, nil
			}
		}
	}
	return netip.Addr{}, fmt.Errorf("no adapter %q", name)
}

func macFor(address netip.Addr) string {
	ip := address.As4()
	return fmt.Sprintf("02-00-%02X-%02X-%02X-%02X", ip[0], ip[1], ip[2], ip[3])
}

// modifyNetwork adds and removes policies.
func modifyNetwork(n *hcn.HostComputeNetwork, body []byte) error {
	request, requestErr := decode[hcn.ModifyNetworkSettingRequest](body)
	change, changeErr := decode[hcn.PolicyNetworkRequest](request.Settings)
	if err := errors.Join(requestErr, changeErr); err != nil {
		return err
	}
	for _, policy := range change.Policies {
		if err := checkPolicy(policy.Type, policy.Settings); err != nil {
			return err
		}
		i := slices.IndexFunc(n.Policies, func(other hcn.NetworkPolicy) bool { return bytes.Equal(encode(policy), encode(other)) })
		switch {
		case request.RequestType == hcn.RequestTypeAdd && i < 0:
			n.Policies = append(n.Policies, policy)
		case request.RequestType == hcn.RequestTypeRemove && i >= 0:
			n.Policies = slices.Delete(n.Policies, i, i+1)
		default:
			return fmt.Errorf("cannot %s this policy", request.RequestType)
		}
	}
	return nil
}

// deleteNetwork keeps the load balancers, which is the worse case for whoever must clean up.
func (m *model) deleteNetwork(id string) {
	for _, e := range m.endpoints {
		if e.HostComputeNetwork == id {
			m.deleteEndpoint(e.Id)
		}
	}
	delete(m.networks, id)
}

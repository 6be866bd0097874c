package main

import (
	"fmt"

	"github.com/Microsoft/hcsshim/hcn"
)

// policyChecks has the type of each policy's settings, which hcsshim itself passes on unread.
var policyChecks = map[string]func(settings []byte) error{
	"HostRoute":         decodes[struct{}],
	"NetAdapterName":    decodes[hcn.NetAdapterNameNetworkPolicySetting],
	"OutBoundNAT":       decodes[hcn.OutboundNatPolicySetting],
	"PortMapping":       decodes[hcn.PortMappingPolicySetting],
	"ProviderAddress":   decodes[hcn.ProviderAddressEndpointPolicySetting],
	"RemoteSubnetRoute": decodes[hcn.RemoteSubnetRoutePolicySetting],
	"SDNRoute":          decodes[hcn.SDNRoutePolicySetting],
	"VSID":              decodes[hcn.VsidPolicySetting],
	"VxlanPort":         decodes[hcn.VxlanPortPolicySetting],
}

func decodes[T any](settings []byte) error {
	_, err := decode[T](settings)
	return err
}

func checkPolicy[Kind ~string](kind Kind, settings []byte) error {
	check := policyChecks[string(kind)]
	if check == nil {
		return fmt.Errorf("%w: policy %q", errUnsupported, kind)
	}
	if err := check(settings); err != nil {
		return fmt.Errorf("settings of %s: %w", kind, err)
	}
	return nil
}

// settings returns those of each of a network's policies of one kind.
func settings[T any](n *hcn.HostComputeNetwork, kind hcn.NetworkPolicyType) (all []T) {
	for _, policy := range n.Policies {
		if policy.Type == kind {
			value, _ := decode[T](policy.Settings)
			all = append(all, value)
		}
	}
	return all
}

// setting returns the first of settings, or the zero value.
func setting[T any](n *hcn.HostComputeNetwork, kind hcn.NetworkPolicyType) (value T) {
	if all := settings[T](n, kind); len(all) > 0 {
		return all[0]
	}
	return value
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Microsoft/hcsshim/hcn"
)

func (m *model) createLoadBalancer(id string, b *hcn.HostComputeLoadBalancer) error {
	if len(b.PortMappings) != 1 {
		return fmt.Errorf("%w: a load balancer needs one port", errUnsupported)
	}
	for _, endpoint := range b.HostComputeEndpoints {
		if m.endpoints[strings.ToLower(endpoint)] == nil {
			return fmt.Errorf("no endpoint %s", endpoint)
		}
	}
	for _, other := range m.balancers {
		if slices.Equal(other.FrontendVIPs, b.FrontendVIPs) && slices.Equal(other.PortMappings, b.PortMappings) {
			return errExists
		}
	}
	b.Id = id
	return nil
}

func (m *model) deleteLoadBalancer(id string) { delete(m.balancers, id) }

package main

import (
	"fmt"
	"strings"

	"github.com/Microsoft/hcsshim/hcn"

	"github.com/casement-project/casement/lab/hns"
)

func (m *model) summary() hns.State {
	return hns.State{
		Networks:      views(m.networks, networkSummary),
		Endpoints:     views(m.endpoints, m.endpointSummary),
		LoadBalancers: views(m.balancers, m.balancerSummary),
		Namespaces:    len(m.namespaces),
		Detached:      m.detached,
		Problems:      m.problems,
	}
}

func networkSummary(n *hcn.HostComputeNetwork) hns.Network {
	summary := hns.Network{ID: n.Id, Name: n.Name, Type: string(n.Type), Subnet: subnetOf(n).IpAddressPrefix, Peers: map[string]string{}}
	for _, route := range settings[hcn.RemoteSubnetRoutePolicySetting](n, hcn.RemoteSubnetRoute) {
		summary.Peers[route.DestinationPrefix] = route.ProviderAddress
	}
	return summary
}

func (m *model) endpointSummary(e *hcn.HostComputeEndpoint) hns.Endpoint {
	network := m.networks[e.HostComputeNetwork]
	summary := hns.Endpoint{Name: e.Name, Network: network.Name, Address: addressOf(e), Policies: map[string]string{}}
	for _, policy := range e.Policies {
		summary.Policies[string(policy.Type)] += string(encode(policy.Settings))
	}
	return summary
}

func (m *model) balancerSummary(b *hcn.HostComputeLoadBalancer) hns.LoadBalancer {
	frontend := fmt.Sprintf("%s:%d", strings.Join(b.FrontendVIPs, ","), b.PortMappings[0].ExternalPort)
	summary := hns.LoadBalancer{Frontend: frontend, SourceVIP: b.SourceVIP}
	for _, id := range b.HostComputeEndpoints {
		if e := m.endpoints[strings.ToLower(id)]; e != nil {
			summary.Backends = append(summary.Backends, addressOf(e))
		}
	}
	return summary
}

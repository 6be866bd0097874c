package main

import (
	"fmt"
	"net"
	"strings"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
)

// version is Server 2022's. Callers infer the features from it.
var version = hcn.Version{Major: 13, Minor: 3}

var noOutput = []byte("{}")

// serveV1 answers HNSCall with a view of the objects of version 2.
func (m *model) serveV1(c call) ([]byte, error) {
	var path [3]string
	copy(path[:], strings.Split(strings.Trim(c.target, "/"), "/"))
	kind, id, action := path[0], path[1], path[2]
	switch route := c.verb + " " + kind; {
	case route == "GET globals" && id == "version":
		return encode(version), nil
	case id == "":
		return m.serveV1Kind(route, c.body)
	case route == "POST endpoints" && action == "attach" && m.endpoints[id] != nil:
		return noOutput, checkAttach(c.body)
	default:
		return m.serveV1Object(route, id)
	}
}

func (m *model) serveV1Kind(route string, body []byte) ([]byte, error) {
	switch route {
	case "GET networks":
		return encode(views(m.networks, networkV1)), nil
	case "GET endpoints":
		return encode(views(m.endpoints, endpointV1)), nil
	case "GET policylists":
		return encode(views(m.balancers, policyListV1)), nil
	case "POST endpoints":
		return m.createEndpointV1(body)
	}
	return nil, errUnsupported
}

func (m *model) serveV1Object(route, id string) ([]byte, error) {
	switch {
	case route == "GET endpointstats" && m.endpoints[id] != nil: // for the kubelet
		return encode(hcsshim.HNSEndpointStats{EndpointID: id}), nil
	case route == "DELETE networks" && m.networks[id] != nil:
		m.deleteNetwork(id)
	case route == "DELETE endpoints" && m.endpoints[id] != nil:
		m.deleteEndpoint(id)
	case route == "DELETE policylists" && m.balancers[id] != nil:
		m.deleteLoadBalancer(id)
	case m.networks[id] == nil && m.endpoints[id] == nil && m.balancers[id] == nil:
		return nil, errNotFound
	default:
		return nil, errUnsupported
	}
	return noOutput, nil
}

func (m *model) createEndpointV1(body []byte) ([]byte, error) {
	request, err := decode[hcsshim.HNSEndpoint](body)
	if err != nil {
		return nil, err
	}
	if request.IPAddress != nil || len(request.Policies) > 0 {
		return nil, fmt.Errorf("%w: version 1 makes only bare endpoints", errUnsupported)
	}
	e := &hcn.HostComputeEndpoint{Name: request.Name}
	if err := m.createEndpoint(newID(), strings.ToLower(request.VirtualNetwork), e); err != nil {
		return nil, err
	}
	m.endpoints[e.Id] = e
	return encode(endpointV1(e)), nil
}

func checkAttach(body []byte) error {
	request, err := decode[hcsshim.EndpointAttachDetachRequest](body)
	if err == nil && string(request.SystemType) != string(hcsshim.HostType) {
		return fmt.Errorf("%w: an endpoint attaches only to the host", errUnsupported)
	}
	return err
}

func networkV1(n *hcn.HostComputeNetwork) hcsshim.HNSNetwork {
	subnet := subnetOf(n)
	return hcsshim.HNSNetwork{
		Id:           n.Id,
		Name:         n.Name,
		Type:         string(n.Type),
		Subnets:      []hcsshim.Subnet{{AddressPrefix: subnet.IpAddressPrefix, GatewayAddress: subnet.Routes[0].NextHop}},
		ManagementIP: setting[hcn.ProviderAddressNetworkPolicySetting](n, hcn.ProviderAddress).ProviderAddress,
	}
}

func endpointV1(e *hcn.HostComputeEndpoint) hcsshim.HNSEndpoint {
	return hcsshim.HNSEndpoint{
		Id:               e.Id,
		Name:             e.Name,
		VirtualNetwork:   e.HostComputeNetwork,
		MacAddress:       e.MacAddress,
		IPAddress:        net.ParseIP(addressOf(e)),
		IsRemoteEndpoint: isRemote(e),
	}
}

func policyListV1(b *hcn.HostComputeLoadBalancer) hcsshim.PolicyList {
	list := hcsshim.PolicyList{ID: b.Id}
	for _, id := range b.HostComputeEndpoints {
		list.EndpointReferences = append(list.EndpointReferences, "/endpoints/"+id)
	}
	return list
}

package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
)

// proxier keeps HNS's load balancers as the Services want them. Like the real one, it trusts its own record
// of what it has applied, and so does not notice a load balancer that somebody deletes.
type proxier struct {
	process   *simhost.Process
	network   host.Network
	sourceVIP string
	applied   map[string]appliedFrontend
}

type appliedFrontend struct {
	id       string
	backends []string
}

// frontends maps each cluster IP's port, and each node port, to its ready addresses. One with none is left out.
func frontends(services []*corev1.Service, endpoints []*discoveryv1.EndpointSlice) map[string][]string {
	wanted := map[string][]string{}
	for _, service := range services {
		backends := readyAddresses(service, endpoints)
		if len(backends) == 0 || service.Spec.ClusterIP == "" || service.Spec.ClusterIP == corev1.ClusterIPNone {
			continue
		}
		for _, port := range service.Spec.Ports {
			wanted[fmt.Sprintf("%s:%d/%s", service.Spec.ClusterIP, port.Port, port.Protocol)] = backends
			if port.NodePort != 0 {
				wanted[fmt.Sprintf(":%d/%s", port.NodePort, port.Protocol)] = backends
			}
		}
	}
	return wanted
}

func readyAddresses(service *corev1.Service, endpoints []*discoveryv1.EndpointSlice) (addresses []string) {
	for _, slice := range endpoints {
		if slice.Namespace != service.Namespace || slice.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				addresses = append(addresses, endpoint.Addresses[0])
			}
		}
	}
	slices.Sort(addresses)
	return addresses
}

func (p *proxier) sync(wanted map[string][]string) error {
	network, err := p.process.Host.HNS.Network(p.network.Name)
	if err != nil {
		return err
	}
	for frontend, applied := range p.applied {
		if network.ID != p.network.ID || !slices.Equal(applied.backends, wanted[frontend]) {
			_ = p.process.Host.HNS.DeleteLoadBalancer(applied.id)
			delete(p.applied, frontend)
		}
	}
	p.network = network
	if _, err := p.process.Dataplane().EnsureEndpoint(network.Name, "", p.sourceVIP); err != nil {
		return err
	}
	for frontend, backends := range wanted {
		if _, done := p.applied[frontend]; done {
			continue
		}
		if err := p.apply(frontend, backends); err != nil {
			return err
		}
	}
	return nil
}

func (p *proxier) apply(frontend string, backends []string) error {
	dataplane := p.process.Dataplane()
	var endpoints []string
	for _, address := range backends {
		id, err := dataplane.EnsureEndpoint(p.network.Name, "", address)
		if err != nil {
			return err
		}
		endpoints = append(endpoints, id)
	}
	id, err := dataplane.AddLoadBalancer(frontend, endpoints...)
	if err == nil {
		p.applied[frontend] = appliedFrontend{id, backends}
	}
	return err
}

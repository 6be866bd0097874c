package network

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/host"
)

// proxyObjects is what HNS holds, sorted by how it relates to one network.
type proxyObjects struct {
	// endpoints are those of the network.
	endpoints []host.Endpoint
	// live load balancers have an endpoint on the network. Orphans have none anywhere.
	live, orphans []string
}

func readProxyObjects(hns host.HNS, name string) (proxyObjects, error) {
	found, err := hns.Network(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return proxyObjects{}, err
	}
	// In this order, a load balancer made meanwhile is not taken for an orphan.
	balancers, balancersErr := hns.LoadBalancers()
	endpoints, endpointsErr := hns.Endpoints()
	if err := errors.Join(balancersErr, endpointsErr); err != nil {
		return proxyObjects{}, err
	}
	var objects proxyObjects
	networkOf := map[string]string{}
	for _, endpoint := range endpoints {
		networkOf[endpoint.ID] = endpoint.NetworkID
		if endpoint.NetworkID == found.ID {
			objects.endpoints = append(objects.endpoints, endpoint)
		}
	}
	for _, balancer := range balancers {
		i := slices.IndexFunc(balancer.EndpointIDs, func(id string) bool { return networkOf[id] != "" })
		if i < 0 {
			objects.orphans = append(objects.orphans, balancer.ID)
		} else if networkOf[balancer.EndpointIDs[i]] == found.ID {
			objects.live = append(objects.live, balancer.ID)
		}
	}
	return objects, nil
}

// LoadBalancers returns the IDs of those that have an endpoint on a network.
// A working kube-proxy has at least one, for the Service "kubernetes".
func LoadBalancers(hns host.HNS, name string) ([]string, error) {
	objects, err := readProxyObjects(hns, name)
	return objects.live, err
}

// DeleteProxyObjects deletes what kube-proxy makes on a network and leaves when it stops: load balancers, also those whose
// endpoints went with an earlier network, and remote endpoints. The endpoint named keep is somebody else's.
func DeleteProxyObjects(hns host.HNS, name, keep string) error {
	objects, err := readProxyObjects(hns, name)
	if err != nil {
		return err
	}
	for _, id := range slices.Concat(objects.live, objects.orphans) {
		if err := hns.DeleteLoadBalancer(id); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("deleting the load balancer %s: %w", id, err)
		}
	}
	for _, endpoint := range objects.endpoints {
		if !endpoint.Remote || keep != "" && endpoint.Name == keep {
			continue
		}
		if err := hns.DeleteEndpoint(endpoint.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("deleting the endpoint for %s: %w", endpoint.Address, err)
		}
	}
	return nil
}

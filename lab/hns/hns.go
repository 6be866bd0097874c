// Package hns is the lab's side of casement-lab-hns, which stands in for the Host Network Service on a Wine host.
package hns

// Address is where the stand-in listens, in the host's own network namespace.
const Address = "127.0.0.1:10999"

// State is a summary of all that the stand-in holds.
type State struct {
	Networks      []Network
	Endpoints     []Endpoint
	LoadBalancers []LoadBalancer
	Namespaces    int
	// Detached lists the last few endpoints that left a namespace, as they were.
	Detached []Endpoint
	// Problems lists every request of this boot that was refused, unless for an object that does not exist.
	Problems []string
}

// Network is an HNS network.
type Network struct {
	ID, Name, Type, Subnet string
	// Peers maps the subnet of each RemoteSubnetRoute to its provider address.
	Peers map[string]string
}

// Endpoint is an HNS endpoint.
type Endpoint struct {
	Name, Network, Address string
	// Policies maps each policy's type to its settings, in JSON.
	Policies map[string]string
}

// LoadBalancer is an HNS load balancer.
type LoadBalancer struct {
	// Frontend is address:port. A node port has no address.
	Frontend  string
	SourceVIP string
	// Backends are the addresses of those of its endpoints that exist.
	Backends []string
}

// Network returns the network with a name, or the zero Network.
func (s State) Network(name string) Network {
	for _, network := range s.Networks {
		if network.Name == name {
			return network
		}
	}
	return Network{}
}

// LoadBalancer returns the load balancer with a frontend, or the zero LoadBalancer.
func (s State) LoadBalancer(frontend string) LoadBalancer {
	for _, balancer := range s.LoadBalancers {
		if balancer.Frontend == frontend {
			return balancer
		}
	}
	return LoadBalancer{}
}

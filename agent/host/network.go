package host

import (
	"context"
	"net"
)

// HNS is the Host Network Service. An unknown network, endpoint or load balancer is fs.ErrNotExist.
type HNS interface {
	Networks() ([]Network, error)
	Network(name string) (Network, error)
	// DeleteNetwork takes the network's endpoints with it, and may cut every connection to the machine.
	DeleteNetwork(name string) error

	// Endpoints lists those of every network.
	Endpoints() ([]Endpoint, error)
	// Endpoint returns the IPv4 address of an endpoint on a network.
	Endpoint(network, name string) (string, error)
	// AddHostEndpoint makes an endpoint, and attaches it to the machine itself.
	AddHostEndpoint(network, name string) error
	DeleteEndpoint(id string) error

	LoadBalancers() ([]LoadBalancer, error)
	DeleteLoadBalancer(id string) error
}

// Network is an HNS network. Like every ID here, its ID is in lower case, and new each time that the object is made.
type Network struct {
	ID   string
	Name string
	// Type is HNS's word, such as Overlay or NAT, in any letter case.
	Type string
	// Subnet is in CIDR form.
	Subnet string
	// ManagementIP is the machine's address on the network underneath.
	ManagementIP string
}

// Endpoint is an address on an HNS network.
type Endpoint struct {
	ID        string
	Name      string
	NetworkID string
	Address   string
	// Remote means that no container has it: it stands for a Service, or for a pod elsewhere.
	Remote bool
}

// LoadBalancer spreads a Service's traffic over endpoints.
type LoadBalancer struct {
	ID          string
	EndpointIDs []string
}

// Naming is where a machine's names come from.
type Naming interface {
	// Rename gives the machine a host name, which it takes at its next boot.
	Rename(hostname string) error
	// Dial connects to a metadata service.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

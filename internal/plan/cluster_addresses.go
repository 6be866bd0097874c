package plan

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// maxNodeNetworks keeps a firewall rule within netsh's command line.
const maxNodeNetworks = 400

// NodeNetworks returns the networks that the cluster's Linux nodes and their pods are on, where a Prometheus can run.
// They are whole subnets, so a node that comes or goes rarely changes them.
func NodeNetworks(nodes map[string]*corev1.Node) []netip.Prefix {
	var networks []netip.Prefix
	for _, node := range nodes {
		if node.Labels[corev1.LabelOSStable] != string(corev1.Linux) {
			continue
		}
		for _, address := range node.Status.Addresses {
			if ip, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
				networks = append(networks, subnetOf(ip, 24, 64))
			}
		}
		for _, cidr := range node.Spec.PodCIDRs {
			if pods, err := netip.ParsePrefix(cidr); err == nil {
				networks = append(networks, subnetOf(pods.Addr(), 16, 56))
			}
		}
	}
	for networks = distinct(networks); len(networks) > maxNodeNetworks; networks = distinct(networks) {
		for i, network := range networks {
			networks[i] = subnetOf(network.Addr(), network.Bits()-1, network.Bits()-1)
		}
	}
	return networks
}

func subnetOf(ip netip.Addr, ipv4Bits, ipv6Bits int) netip.Prefix {
	if ip = ip.Unmap(); ip.Is4() {
		return netip.PrefixFrom(ip, ipv4Bits).Masked()
	}
	return netip.PrefixFrom(ip, ipv6Bits).Masked()
}

func distinct(networks []netip.Prefix) []netip.Prefix {
	slices.SortFunc(networks, netip.Prefix.Compare)
	return slices.Compact(networks)
}

// exporterClients lists the networks that may reach the pool's exporters.
func exporterClients(exporter *v1alpha1.Exporter, cluster Cluster) ([]string, error) {
	if exporter == nil {
		return nil, nil
	}
	networks := slices.Clone(cluster.NodeNetworks)
	for _, cidr := range exporter.AllowFrom {
		network, err := netip.ParsePrefix(cidr)
		if err != nil || network.Bits() == 0 {
			return nil, fmt.Errorf("spec.exporter.allowFrom: %q is not a network such as 192.0.2.0/24, with a length of at least 1", cidr)
		}
		networks = append(networks, network.Masked())
	}
	var clients []string
	for _, network := range distinct(networks) {
		clients = append(clients, network.String())
	}
	return clients, nil
}

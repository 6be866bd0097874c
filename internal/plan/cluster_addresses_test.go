package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func nodeAt(os, address string, podCIDRs ...string) *corev1.Node {
	node := &corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: podCIDRs}}
	node.Labels = map[string]string{corev1.LabelOSStable: os}
	node.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: address}, {Type: corev1.NodeExternalIP, Address: "203.0.113.1"},
	}
	return node
}

func TestNodeNetworksStayTheSameAsNodesComeAndGo(t *testing.T) {
	nodes := map[string]*corev1.Node{"a": nodeAt("linux", "192.0.2.1", "10.244.0.0/24"), "b": nodeAt("linux", "2001:db8::1")}
	for range 2 {
		if got := fmt.Sprint(NodeNetworks(nodes)); got != "[10.244.0.0/16 192.0.2.0/24 2001:db8::/64]" {
			t.Errorf("%d nodes are on %s", len(nodes), got)
		}
		nodes["c"] = nodeAt("linux", "192.0.2.200", "10.244.7.0/24")
		nodes["d"] = nodeAt("windows", "198.51.100.1", "10.132.0.0/24")
	}
}

func TestTheNetworksOfAScatteredClusterFitOneRule(t *testing.T) {
	nodes := map[string]*corev1.Node{}
	for i := range 3000 {
		address := fmt.Sprintf("10.%d.%d.1", i/256, i%256)
		nodes[address] = nodeAt("linux", address)
	}
	networks := NodeNetworks(nodes)
	if len(networks) > maxNodeNetworks {
		t.Errorf("there are %d networks", len(networks))
	}
	for address := range nodes {
		if !slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(netip.MustParseAddr(address)) }) {
			t.Fatalf("%s is shut out", address)
		}
	}
}

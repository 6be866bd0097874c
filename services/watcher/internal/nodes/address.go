package nodes

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// NameFor is the name that a machine joins under. One that has run a kubelet keeps the name in its certificate.
func NameFor(spec v1alpha1.HostSpec, f *v1alpha1.Facts) string {
	if f.Revision != "" && f.NodeName != "" {
		return f.NodeName
	}
	return cmp.Or(spec.NodeName, strings.ToLower(cmp.Or(f.PlatformName, f.Hostname)))
}

// ChooseIP keeps the present address for as long as the host has it.
func ChooseIP(spec v1alpha1.HostSpec, f *v1alpha1.Facts, present string) (string, reason.Finding) {
	var finding reason.Finding
	if spec.NodeIP != "" {
		if ip, err := netip.ParseAddr(spec.NodeIP); err == nil && slices.Contains(f.Addresses, ip.String()) {
			return ip.String(), finding
		}
		finding = reason.NodeIPUnavailable.Findingf("nodeIP %s is not one of the host's addresses %v", spec.NodeIP, f.Addresses)
	}
	if slices.Contains(f.Addresses, present) {
		return present, finding
	}
	return cmp.Or(f.PreferredAddress, present), finding
}

// InternalIP is empty for a missing Node or address.
func InternalIP(n *corev1.Node) string {
	if n != nil {
		for _, a := range n.Status.Addresses {
			if a.Type == corev1.NodeInternalIP {
				return a.Address
			}
		}
	}
	return ""
}

// Package podnetwork knows which pod network a plain Kubernetes cluster has, and what Windows nodes need of it. It is pure.
//
// The watcher, casement check --cluster and casement network prepare all apply these rules, so they agree.
package podnetwork

import (
	"net/netip"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
)

// State is what the cluster's objects say about its pod network. It holds nothing that changes while the settings do not.
type State struct {
	// ReadError is set, and nothing else, when the objects could not be read.
	ReadError string
	// APIServer is the URL by which hosts reach the API server.
	APIServer string
	// ServiceCIDRs are the IPv4 ranges of Services, sorted.
	ServiceCIDRs []string
	// Windows lists the HostProcess DaemonSets that do a network's job.
	Windows []DaemonSet
	// Calico and Flannel are nil unless that project runs in the cluster.
	Calico  *Calico
	Flannel *Flannel
}

// Mode returns the mode that suits a pool with no nodes. An empty name stands for a pool that no DaemonSet singles out.
func (s *State) Mode(pool string) v1alpha1.NetworkMode {
	plugin := s.find(pool, plugins...)
	switch {
	case s.find(pool, KubeProxy) != nil:
		return v1alpha1.NetworkExternal
	case s.Flannel != nil && s.Calico == nil && plugin == nil:
		return v1alpha1.NetworkFlannel
	case s.Calico != nil && s.Flannel == nil && (plugin == nil || plugin.Program == CalicoNode):
		return v1alpha1.NetworkCalico
	}
	return v1alpha1.NetworkExternal
}

// HasWindowsPlugin reports whether a DaemonSet brings a network plugin to the pool's nodes.
func (s *State) HasWindowsPlugin(pool string) bool { return s.find(pool, plugins...) != nil }

// find returns the DaemonSet that runs the first of these binaries on the pool's nodes, or nil.
func (s *State) find(pool string, binaries ...Program) *DaemonSet {
	for _, binary := range binaries {
		i := slices.IndexFunc(s.Windows, func(set DaemonSet) bool { return set.Program == binary && (set.Pool == "" || set.Pool == pool) })
		if i >= 0 {
			return &s.Windows[i]
		}
	}
	return nil
}

// IsIPv4 reports whether cidr is an IPv4 range.
func IsIPv4(cidr string) bool {
	prefix, err := netip.ParsePrefix(cidr)
	return err == nil && prefix.Addr().Is4()
}

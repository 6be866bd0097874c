package pools

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/podnetwork"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Network is the pod network that a pool was last planned for. Being stored, it outlasts the objects that it was read from.
type Network struct {
	Mode    v1alpha1.NetworkMode `json:"mode,omitempty"`
	Flannel network.Settings     `json:"flannel,omitzero"`
}

// Nodes says how far a pool's Nodes have come.
type Nodes int

// The stages. A pool is at the furthest that any of its Nodes has reached.
const (
	NoNodes Nodes = iota
	NodesJoining
	NodesInService
)

// NodesOf considers the Nodes that carry a pool's label.
func NodesOf(pool string, all map[string]*corev1.Node) Nodes {
	stage := NoNodes
	for _, n := range all {
		if n.Labels[v1alpha1.NodeLabelPool] != pool {
			continue
		}
		if !nodes.Joining(n) {
			return NodesInService
		}
		stage = NodesJoining
	}
	return stage
}

// networkChoice is what a pool is planned for, and what stands in the way.
type networkChoice struct {
	Network
	hold   reason.Finding
	notice reason.Finding
}

// takeNetwork settles the pool's network in the inputs, whose catalog is stored if the pool can be planned.
func (t *Target) takeNetwork(in *Inputs) {
	state := in.Cluster.PodNetwork
	if state == nil {
		return
	}
	choice := chooseNetwork(t.Pool, *in)
	if choice.Mode == v1alpha1.NetworkFlannel && choice.Flannel.PodCIDR == "" {
		t.Fault = choice.hold
		return
	}
	t.Hold, t.Notice = choice.hold, choice.notice
	in.Cluster.Network, in.Cluster.Flannel = choice.Mode, choice.Flannel
	if state.ReadError == "" || t.Pool.Spec.Network.Mode != "" {
		in.Catalog.Network = choice.Network
	}
}

func chooseNetwork(pool *v1alpha1.WindowsPool, in Inputs) networkChoice {
	state := in.Cluster.PodNetwork
	choice := networkChoice{Network: Network{Mode: chooseMode(pool, in)}}
	if choice.Mode == v1alpha1.NetworkExternal {
		if pool.Spec.Network.Mode == "" {
			choice.evaluateExternal(pool.Name, state, in.Nodes)
		}
		return choice
	}
	if problems := state.Check(pool.Name, choice.Mode).AtLeast(podnetwork.Pending); len(problems) > 0 {
		choice.hold = reason.NetworkNotPrepared.Findingf("%s", problems)
	}
	if choice.Mode == v1alpha1.NetworkFlannel {
		choice.Flannel = in.Catalog.Network.Flannel
		// Settings that cannot work, as after the stock manifest is applied again, make no new revision.
		if settings, known := state.FlannelSettings(); known && (!choice.hold.Found() || choice.Flannel.PodCIDR == "") {
			choice.Flannel = settings
		}
	}
	return choice
}

// chooseMode follows the cluster only while that disturbs no node.
func chooseMode(pool *v1alpha1.WindowsPool, in Inputs) v1alpha1.NetworkMode {
	state, stored := in.Cluster.PodNetwork, in.Catalog.Network.Mode
	suited := state.Mode(pool.Name)
	switch {
	case pool.Spec.Network.Mode != "":
		return pool.Spec.Network.Mode
	case stored != "" && (in.Nodes != NoNodes || state.ReadError != ""):
		return stored
	case in.Catalog.Target != "" && in.Nodes == NodesInService && !state.HasWindowsPlugin(pool.Name):
		// Revisions with no stored mode are all external. A node became Ready on one with no plugin, so someone set up its network.
		return v1alpha1.NetworkExternal
	}
	return suited
}

// evaluateExternal is for a pool that did not ask for that mode. One that did is left to its owner.
func (c *networkChoice) evaluateExternal(pool string, state *podnetwork.State, stage Nodes) {
	if suited := state.Mode(pool); suited != v1alpha1.NetworkExternal {
		c.notice = reason.NetworkUnmanaged.Findingf(
			"the cluster runs %s and no DaemonSet runs kube-proxy on Windows, but pool %s has nodes and so stays in mode external", suited, pool)
		return
	}
	problems := append(state.Settings(pool, v1alpha1.NetworkExternal).Only(podnetwork.Fixable), state.LoopbackKubeProxy(pool)...)
	if state.ReadError != "" {
		problems = state.Check(pool, v1alpha1.NetworkExternal)
	}
	switch {
	case len(problems) == 0:
	case stage == NoNodes:
		c.hold = reason.NetworkNotPrepared.Findingf("%s", problems)
	default:
		c.notice = reason.NetworkNotPrepared.Findingf("%s", problems)
	}
}

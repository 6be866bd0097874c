package pools

import (
	"fmt"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podnetwork"
)

func flannelWithVNI(vni int, windows ...podnetwork.DaemonSet) *podnetwork.State {
	conf := fmt.Sprintf(`{"Network":"198.19.0.0/16","Backend":{"Type":"vxlan","VNI":%d,"Port":4789}}`, vni)
	return &podnetwork.State{ServiceCIDRs: []string{"198.18.0.0/16"}, Flannel: &podnetwork.Flannel{NetConf: conf}, Windows: windows}
}

func calicoWith(strictAffinity bool, windows ...podnetwork.DaemonSet) *podnetwork.State {
	return &podnetwork.State{Calico: &podnetwork.Calico{StrictAffinity: strictAffinity}, Windows: windows}
}

func resolveWith(state *podnetwork.State, mode v1alpha1.NetworkMode, catalog Catalog, nodes Nodes) *Target {
	pool := &v1alpha1.WindowsPool{Spec: v1alpha1.PoolSpec{Network: v1alpha1.Network{Mode: mode}}}
	cluster := plan.Cluster{Version: "v1.35.0", APIServer: "https://api.test", PodNetwork: state}
	return Resolve(pool, Inputs{Cluster: cluster, Catalog: catalog, Nodes: nodes})
}

func TestAPoolChangesItsNetworkOnlyWhenAskedOrWhenItsPlanWasWrong(t *testing.T) {
	const (
		keeps      = v1alpha1.NetworkMode("")
		unprepared = reason.NetworkNotPrepared
		unmanaged  = reason.NetworkUnmanaged
	)
	var (
		node       = podnetwork.DaemonSet{Program: podnetwork.CalicoNode}
		proxy      = podnetwork.DaemonSet{Program: podnetwork.KubeProxy}
		calico     = calicoWith(true, node)
		daemonSets = calicoWith(true, node, proxy)
		flannel    = flannelWithVNI(4096)
		stock      = flannelWithVNI(1)
		unknown    = new(podnetwork.State)
		unreadable = &podnetwork.State{ReadError: "forbidden"}
		// noMode stores a catalog that has no network.
		noMode *podnetwork.State
	)
	for name, c := range map[string]struct {
		before, after *podnetwork.State
		nodes         Nodes
		named, want   v1alpha1.NetworkMode
		hold, notice  reason.Code
	}{
		"Flannel is prepared":                 {before: stock, after: flannel, want: keeps},
		"Flannel is installed before a node":  {before: unknown, after: stock, want: "flannel", hold: unprepared},
		"Flannel is installed under nodes":    {before: unknown, after: flannel, nodes: NodesInService, want: keeps, notice: unmanaged},
		"Flannel is deleted":                  {before: flannel, after: unknown, nodes: NodesInService, want: keeps, hold: unprepared},
		"Flannel's manifest is applied again": {before: flannelWithVNI(5000), after: stock, nodes: NodesInService, want: keeps, hold: unprepared},
		"Flannel gets another VNI":            {before: flannel, after: flannelWithVNI(5000), nodes: NodesInService, want: "flannel"},
		"the network cannot be read":          {before: flannel, after: unreadable, want: keeps, hold: unprepared},

		"a kube-proxy comes":               {before: calico, after: daemonSets, nodes: NodesInService, want: keeps, hold: unprepared},
		"a kube-proxy comes before a node": {before: calico, after: daemonSets, want: "external"},
		"a kube-proxy goes":                {before: daemonSets, after: calico, nodes: NodesInService, want: keeps, notice: unmanaged},
		"a kube-proxy goes during a join":  {before: daemonSets, after: calico, nodes: NodesJoining, want: keeps, notice: unmanaged},
		"the pool names a mode":            {before: daemonSets, after: calico, nodes: NodesInService, named: "calico", want: "calico"},
		"the pool names external":          {before: unknown, after: stock, named: "external", want: keeps},
		"DaemonSets on a stock Calico":     {before: unknown, after: calicoWith(false, node, proxy), want: keeps, hold: unprepared},

		"no stored mode, and DaemonSets":      {before: noMode, after: daemonSets, nodes: NodesInService, want: keeps},
		"no stored mode, and another network": {before: noMode, after: unknown, nodes: NodesInService, want: keeps},
		"no stored mode, and no kube-proxy":   {before: noMode, after: calico, nodes: NodesInService, want: "calico"},
		"no stored mode, and a stuck join":    {before: noMode, after: flannel, nodes: NodesJoining, want: "flannel"},
		"no stored mode, and Flannel by hand": {before: noMode, after: flannel, nodes: NodesInService, want: keeps, notice: unmanaged},
		"no stored mode, and no reading":      {before: noMode, after: unreadable, nodes: NodesInService, want: keeps, notice: unprepared},
	} {
		was := resolveWith(c.before, "", Catalog{}, NoNodes)
		is := resolveWith(c.after, c.named, was.Catalog, c.nodes)
		if is.Live == nil || is.Hold.Code != c.hold || is.Notice.Code != c.notice {
			t.Errorf("%s: got fault %q, hold %q and notice %q", name, is.Fault, is.Hold, is.Notice)
			continue
		}
		got := keeps
		if is.RevisionName() != was.RevisionName() {
			got = is.Revision.NetworkMode()
		}
		if got != c.want {
			t.Errorf("%s: the new revision's mode is %q, want %q", name, got, c.want)
		}
		if again := resolveWith(c.after, c.named, is.Catalog, c.nodes); again.RevisionName() != is.RevisionName() {
			t.Errorf("%s: planning again makes another revision", name)
		}
	}
}

func TestAFailedReadingSettlesNoMode(t *testing.T) {
	first := resolveWith(&podnetwork.State{ReadError: "forbidden"}, "", Catalog{}, NoNodes)
	if !first.Hold.Found() || first.Catalog.Network.Mode != "" {
		t.Errorf("got hold %q and the stored mode %q", first.Hold, first.Catalog.Network.Mode)
	}
}

func TestModeFlannelWaitsForAClusterThatHasIt(t *testing.T) {
	if target := resolveWith(new(podnetwork.State), "flannel", Catalog{}, NoNodes); target.Fault.Code != reason.NetworkNotPrepared {
		t.Errorf("got the fault %q", target.Fault)
	}
}

func TestAKubeProxyThatCannotReachTheAPIServerHoldsOnlyAPoolWithNoNodes(t *testing.T) {
	state := calicoWith(true,
		podnetwork.DaemonSet{Program: podnetwork.CalicoNode},
		podnetwork.DaemonSet{Program: podnetwork.KubeProxy, LoopbackServer: "127.0.0.1:6443"})
	first := resolveWith(state, "", Catalog{}, NoNodes)
	if first.Hold.Code != reason.NetworkNotPrepared {
		t.Errorf("a new pool got the hold %q", first.Hold)
	}
	if serving := resolveWith(state, "", first.Catalog, NodesInService); serving.Hold.Found() || !serving.Notice.Found() {
		t.Errorf("a pool with nodes got the hold %q and the notice %q", serving.Hold, serving.Notice)
	}
}

package fleet

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

// settledFleet has win-0 to win-3 serving on their pool's revision.
func settledFleet() World {
	w := leavingFleet(make([]removalState, 4)...)
	target := w.Pools[v1alpha1.DefaultPool]
	target.Revision = &plan.Revision{Name: "new"}
	target.Live = new(plan.Live)
	target.Pool.Status = v1alpha1.PoolStatus{Revision: "new", RevisionSince: new(metav1.NewTime(now))}
	for _, h := range w.Hosts {
		h.DeletionTimestamp = nil
		h.Status.Phase = v1alpha1.PhaseReady
		h.Status.Revision = "new"
		h.Status.Facts = &v1alpha1.Facts{Hostname: h.Name, HostID: h.Name, Revision: "new", LiveHash: target.Live.Hash(""), Healthy: true}
	}
	return w
}

func addProbedHost(w *World, facts v1alpha1.Facts) *v1alpha1.WindowsHost {
	h := &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "newcomer"}, Status: v1alpha1.HostStatus{Facts: &facts}}
	w.Hosts = append(w.Hosts, h)
	return h
}

// withoutSettled is what a later pass reads.
func withoutSettled(w World, full Result) World {
	w.Settled = full.Settled
	w.Hosts = slices.DeleteFunc(slices.Clone(w.Hosts), func(h *v1alpha1.WindowsHost) bool {
		return full.SettledHosts[h.Status.NodeName] == h.Name
	})
	w.Nodes = maps.Clone(w.Nodes)
	maps.DeleteFunc(w.Nodes, func(name string, _ *corev1.Node) bool { return full.SettledHosts[name] != "" })
	return w
}

func TestAPassWithoutTheSettledHostsDecidesTheSame(t *testing.T) {
	allButFirst := []string{"win-1", "win-2", "win-3"}
	for name, c := range map[string]struct {
		change  func(*World)
		settled []string
	}{
		"all serve":        {func(*World) {}, []string{"win-0", "win-1", "win-2", "win-3"}},
		"one is down":      {func(w *World) { w.Nodes["win-0"].Status.Conditions = nil }, allButFirst},
		"one leaves":       {func(w *World) { w.Hosts[0].DeletionTimestamp = new(metav1.NewTime(now)) }, allButFirst},
		"one is stale":     {func(w *World) { w.Hosts[0].Status.Facts.AgentOutdated = true }, allButFirst},
		"a duplicate":      {func(w *World) { addProbedHost(w, v1alpha1.Facts{HostID: "win-0"}) }, allButFirst},
		"the same machine": {func(w *World) { addProbedHost(w, v1alpha1.Facts{Hostname: "win-0"}) }, allButFirst},
		"a name is taken":  {func(w *World) { addProbedHost(w, v1alpha1.Facts{Hostname: "win-0", SMBIOSUUID: "2"}) }, allButFirst},
		"a kubelet is too old": {func(w *World) {
			w.ServerVersion = "v1.37.0"
			w.Nodes["win-0"].Status.NodeInfo.KubeletVersion = "v1.30.0"
		}, allButFirst},
		"a settled host was the canary": {func(w *World) {
			w.Pools[v1alpha1.DefaultPool].Pool.Spec.Rollout.MaxFailures = 1
			w.Hosts[0].Status.Failure = &v1alpha1.Failure{Revision: "new", Reason: reason.NodeNotReady, At: metav1.NewTime(now)}
			w.Hosts[3].Status.UpgradedAt = new(metav1.NewTime(now))
		}, allButFirst},
	} {
		t.Run(name, func(t *testing.T) {
			w := settledFleet()
			c.change(&w)
			full := Evaluate(w)
			if got := slices.Sorted(maps.Values(full.SettledHosts)); !slices.Equal(got, c.settled) {
				t.Errorf("settled: %v, want %v", got, c.settled)
			}
			partial := Evaluate(withoutSettled(w, full))
			if partial.NeedsAllHosts || !reflect.DeepEqual(partial.Pools, full.Pools) {
				t.Errorf("needs all hosts: %v; pools %+v, want %+v", partial.NeedsAllHosts, partial.Pools, full.Pools)
			}
			for host, result := range partial.Hosts {
				if *result != *full.Hosts[host] {
					t.Errorf("%s: %+v, want %+v", host, *result, *full.Hosts[host])
				}
			}
		})
	}
}

func TestWhatConcernsTheSettledHostsNeedsThemAll(t *testing.T) {
	for name, change := range map[string]func(*World){
		"a new revision": func(w *World) { w.Pools[v1alpha1.DefaultPool].Revision = &plan.Revision{Name: "newer"} },
		"a halt": func(w *World) {
			w.Hosts[0].Status.Failure = &v1alpha1.Failure{Revision: "new", Reason: reason.NodeNotReady, At: metav1.NewTime(now)}
		},
		"a host is about to take a name": func(w *World) {
			h := addProbedHost(w, v1alpha1.Facts{Hostname: "win-1"})
			h.Status.Task = &v1alpha1.Task{Kind: v1alpha1.TaskIdentify, Step: v1alpha1.StepDecide}
		},
	} {
		w := settledFleet()
		w.Hosts[0].Status.Wants = v1alpha1.TaskReboot
		partial := withoutSettled(w, Evaluate(w))
		if change(&partial); !Evaluate(partial).NeedsAllHosts {
			t.Errorf("%s: the pass does without the settled hosts", name)
		}
	}
}

package modeltest

import (
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// runScheduler puts a workload on every node that takes one, and collects the pods of deleted nodes.
func (w *world) runScheduler() {
	for name := range w.pods {
		if w.nodes[name] == nil {
			delete(w.pods, name)
		}
	}
	for name, n := range w.nodes {
		if nodes.Ready(n) && !n.Spec.Unschedulable && !nodes.Joining(n) {
			w.pods[name] = true
		}
	}
}

// checkEmpty fails the test if an act is about to end a pod that runs.
func (w *world) checkEmpty(node, act string) {
	if w.pods[node] && nodes.Ready(w.nodes[node]) && w.machineOf(node).running() {
		w.fatalf("node %s runs a pod during %s", node, act)
	}
}

// uncordon is an administrator's kubectl uncordon, after which pods land at once.
// It waits for work that has been handed out, which nothing could call back.
func (w *world) uncordon(m *machine) bool {
	n := w.nodes[m.name]
	if n == nil || !n.Spec.Unschedulable || slices.ContainsFunc(w.claims, func(c *claim) bool { return c.node == m.name }) {
		return false
	}
	w.logf("someone uncordons node %s", m.name)
	n = n.DeepCopy()
	n.Spec.Unschedulable = false
	w.nodes[m.name] = n
	w.runScheduler()
	return true
}

func TestANodeThatIsUncordonedAtAnyStepIsDrainedAgainBeforeItIsDisrupted(t *testing.T) {
	for name, disrupt := range map[string]func(*world, *machine){
		"upgrade":  func(w *world, _ *machine) { w.release("next") },
		"rollback": func(w *world, _ *machine) { w.release("broken") },
		"reboot":   func(w *world, m *machine) { w.ask(m.dnsName(), v1alpha1.ActionReboot, "now") },
		"removal":  func(w *world, m *machine) { w.edit(nil, m.dnsName()) },
	} {
		for ticks := range 30 {
			t.Run(name, func(t *testing.T) {
				w := joined(t, 1)
				m := w.machines[0]
				disrupt(w, m)
				for range ticks {
					w.tick(time.Second)
				}
				w.pinned[m.name] = w.uncordon(m)
				w.pass(20 * time.Minute)

				w.pinned[m.name] = false
				w.release("final")
				w.settle()
			})
		}
	}
}

func TestMaintenanceIsDrainedAgainAfterAnUncordon(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "3h")
	w.await(m.dnsName(), reason.InMaintenance)

	w.pinned[m.name] = w.uncordon(m)
	w.pass(time.Minute)
	if s := w.status(m.dnsName()); s.Phase != v1alpha1.PhaseDraining || s.Reason != reason.DrainBlocked {
		w.fatalf("with a pod on its node the host is %s (%s)", s.Phase, s.Reason)
	}
	w.pinned[m.name] = false
	w.await(m.dnsName(), reason.InMaintenance)
	w.checkHeld(m, time.Hour)
}

// checkHeld lets time pass, and fails the test unless the node stays cordoned and empty.
func (w *world) checkHeld(m *machine, d time.Duration) {
	w.t.Helper()
	for end := w.now.Add(d); w.now.Before(end); w.step() {
		if !w.nodes[m.name].Spec.Unschedulable || w.pods[m.name] {
			w.fatalf("node %s was put in service during its maintenance", m.name)
		}
	}
}

func TestThePhaseMaintenanceMeansDrainedAndHeldAlsoRightAfterAnEarlierMaintenance(t *testing.T) {
	for ticks := range 24 {
		t.Run("", func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "2h")
			w.await(m.dnsName(), reason.InMaintenance)
			delete(w.hosts[m.dnsName()].Annotations, string(v1alpha1.ActionMaintenance))
			for range ticks {
				w.tick(time.Second)
			}

			w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "2h")
			w.until("the phase", func() bool { return w.status(m.dnsName()).Phase == v1alpha1.PhaseMaintenance })
			w.checkHeld(m, 110*time.Minute)
		})
	}
}

package modeltest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// The same holds with Machines, and with WMCO coming and going. Nothing of WMCO's is touched unasked, and no pod is ended undrained.
// Replay one with -run 'OnOpenShift/^SEED$'.
func TestRandomHistoriesOnOpenShift(t *testing.T) {
	for seed := range uint64(*seeds / 4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := underWMCO(t, seed, 2)
			w.configureAsWMCO(w.provision(w.addMachine("machine-1")))
			w.pass(time.Minute)
			w.startMigration(w.machines[:seed%5%4]...)
			w.checkHistory(seed, w.meddleOnOpenShift)
		})
	}
}

func (w *world) meddleOnOpenShift(m *machine) {
	switch roll := w.rand.IntN(20); {
	case m.cloud == destroyed:
	case roll < 2:
		w.runWMCO(roll == 0 && !w.wmcoRuns())
	case roll < 5:
		w.startMigration(m)
	case roll < 7:
		w.askOfMachine(m, v1alpha1.ActionFinishMigration)
	case roll < 9:
		w.takeTheWayBack(m)
	case m.cloud == notAMachine:
		w.meddle(m)
	case roll < 11:
		w.replace(m)
	default:
		w.mishap(m, m.machineHostName(), []int{12, 13, 14, 15, 16, 17, 18, 19, 22}[roll-11])
	}
}

// takeTheWayBack follows the manual, but at times with a bare cordon for the drain.
func (w *world) takeTheWayBack(m *machine) {
	w.runWMCO(true)
	w.askOfMachine(m, v1alpha1.ActionRevertMigration)
	if n := w.nodes[m.name]; n != nil && w.rand.IntN(3) == 0 {
		n.Spec.Unschedulable = true
	} else {
		w.drainByHand(m)
	}
}

// replace deletes a Machine, and has its MachineSet make another.
func (w *world) replace(m *machine) {
	w.destroy(m)
	w.provision(w.addMachine(fmt.Sprint("machine-", len(w.machines))))
}

func (w *world) removalWaitsForNode(name string) bool {
	return slices.ContainsFunc(w.sortedHosts(), func(h *v1alpha1.WindowsHost) bool {
		return h.Leaving() && h.Status.NodeName == name && h.Status.Reason == reason.NodeNameTaken
	})
}

// seeTheMigrationThrough does what a user must, for every host to end up as Casement's.
func (w *world) seeTheMigrationThrough() {
	for _, m := range slices.Clone(w.machines) {
		if m.credential == nil && m.cloud == notAMachine {
			continue
		}
		listed, _ := w.keys(m)
		if m.runsWMCO() && w.removalWaitsForNode(m.name) {
			delete(w.nodes, m.name) // As for a listed host, below.
		}
		for _, key := range listed {
			switch h := w.hosts[key]; {
			case h == nil:
			case h.Status.Reason == reason.AwaitingMigration:
				w.askOfMachine(m, v1alpha1.ActionStartMigration)
			case h.Status.Reason == reason.MachineNodeMissing:
				w.replace(m)
			case h.Status.Reason == reason.NodeNameTaken && m.runsWMCO():
				delete(w.nodes, m.name) // WMCO's kubelet has registered it again, with nothing to show whose it is.
			}
		}
		if n := w.nodes[m.name]; n != nil && n.Annotations[v1alpha1.NodeAnnotationCordoned] == "" {
			w.uncordon(m)
		}
	}
	for _, h := range w.hosts {
		delete(h.Annotations, string(v1alpha1.ActionRevertMigration))
	}
}

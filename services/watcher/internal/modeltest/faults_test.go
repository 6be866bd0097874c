package modeltest

import (
	"maps"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// withoutWorkers lets time pass as it does while NATS or the configurators are away.
func (w *world) withoutWorkers(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); w.now = w.now.Add(time.Second) {
		w.runCluster()
		w.runWatcher()
	}
}

func TestASlotIsTakenBackIfAnotherNodeGoesDownBeforeTheCordon(t *testing.T) {
	w := joined(t, 2)
	live, dying := w.machines[0], w.machines[1]
	w.ask(live.dnsName(), v1alpha1.ActionReboot, "now")
	w.withoutWorkers(5 * time.Second)
	if task := w.status(live.dnsName()).Task; task == nil || task.Kind != v1alpha1.TaskReboot {
		w.fatalf("the host did not get its slot")
	}

	dying.off = true
	w.withoutWorkers(2 * time.Minute)
	w.pass(10 * time.Minute)
	w.unharmed(live)
	w.shows(live.dnsName(), reason.BudgetExhausted)

	boots := live.boots
	dying.powerOn(w.now)
	w.until("the reboot that was asked for", func() bool { return live.boots > boots })
	w.settle()
}

// loseStagedFiles is a virus scanner, or a person short of disk space. Files that are in use cannot be deleted.
func (w *world) loseStagedFiles(m *machine) {
	w.logf("%s loses its staged files", m.name)
	maps.DeleteFunc(m.staged, func(revision string, _ bool) bool { return revision != m.plan.GetRevision() })
}

func TestStagedFilesThatAreLostAtAnyStepAreStagedAgain(t *testing.T) {
	for _, release := range []string{"next", "broken"} {
		for ticks := range 20 {
			t.Run(release, func(t *testing.T) {
				w := joined(t, 1)
				m, want := w.machines[0], w.target().RevisionName()
				if w.release(release); release != "broken" {
					want = w.target().RevisionName()
				}
				for range ticks {
					w.tick(time.Second)
				}
				w.loseStagedFiles(m)
				w.pass(30 * time.Minute)
				if m.plan.GetRevision() != want || w.cordoned() > 0 {
					w.fatalf("the host runs %s, want %s; %d nodes are cordoned", m.plan.GetRevision(), want, w.cordoned())
				}
			})
		}
	}
}

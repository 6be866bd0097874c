package modeltest

import (
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestBlockedRemovalsKeepToMaxConcurrent(t *testing.T) {
	w := joined(t, 5)
	w.editPool(func(spec *v1alpha1.PoolSpec) {
		spec.Removal = v1alpha1.Removal{MaxConcurrent: 2, MaxPercent: new(int32(100))}
	})
	for _, m := range w.machines {
		w.pinned[m.name] = true
		w.edit(nil, m.dnsName())
	}
	w.pass(time.Hour)
	if w.cordoned() != 2 {
		w.fatalf("%d nodes are cordoned, want 2", w.cordoned())
	}
	clear(w.pinned)
	w.settle()
}

func TestRevertingAPoolRollsBackTheHostThatIsTryingTheEditAtOnce(t *testing.T) {
	w := joined(t, 1)
	m, good := w.machines[0], w.pool().Spec
	w.release("next")
	w.awaitStep(m, v1alpha1.StepSoak)
	m.chokesOn = "next"
	reverted := w.now
	w.editPool(func(spec *v1alpha1.PoolSpec) { *spec = good })
	w.settle()
	if took := w.now.Sub(reverted); took > 2*time.Minute {
		w.fatalf("the node was out for %s after the revert", took)
	}
}

func (w *world) awaitWords(m *machine, code reason.Code, words string) {
	w.t.Helper()
	w.await(m.dnsName(), code)
	if message := w.status(m.dnsName()).Message; !strings.Contains(message, words) {
		w.fatalf("%q is not in the message: %s", words, message)
	}
}

func TestARefusedWriteToANodeIsItsHostsReasonInThePolicysWords(t *testing.T) {
	for name, provoke := range map[string]func(*world, *machine){
		"a reboot's cordon":  func(w *world, m *machine) { w.ask(m.dnsName(), v1alpha1.ActionReboot, "now") },
		"a removal's cordon": func(w *world, m *machine) { w.edit(nil, m.dnsName()) },
		"a label":            func(w *world, m *machine) { delete(w.nodes[m.name].Labels, v1alpha1.NodeLabelPool) },
		"an uncordon": func(w *world, m *machine) {
			w.ask(m.dnsName(), v1alpha1.ActionReboot, "now")
			w.awaitStep(m, v1alpha1.StepSoak)
		},
		"a deletion": func(w *world, m *machine) {
			w.edit(nil, m.dnsName())
			w.awaitStep(m, v1alpha1.StepClean)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			provoke(w, m)
			refuseWritesTo[*corev1.Node](w, m.name)
			w.awaitWords(m, reason.WriteRefused, policysWords)
			w.refuse = nil
			w.settle()
		})
	}
}

func TestAHostWhoseNodeAFinalizerHoldsIsNotGoneAndCanBeListedAgain(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.nodes[m.name].Finalizers = []string{"example.com/backup"}
	w.edit(nil, m.dnsName())
	w.awaitWords(m, reason.NodeTerminating, "example.com/backup")
	w.list(m)
	w.pass(10 * time.Minute)
	w.shows(m.dnsName(), reason.NodeTerminating)
	delete(w.nodes, m.name)
	w.settle()
}

func TestARolloutWhoseSecretIsLostNamesItAndCanGoOn(t *testing.T) {
	for _, cure := range []string{"restore", "reconfigure"} {
		t.Run(cure, func(t *testing.T) {
			w := joined(t, 2)
			older := w.machines[1]
			w.pinned[older.name] = true
			w.release("next")
			w.until("a blocked drain", func() bool { s := w.status(older.dnsName()); return s.Deferred != nil && s.Task == nil })
			backup := maps.Clone(w.secrets)
			clear(w.secrets)
			clear(w.pinned)
			w.restartWatcher()
			w.pass(time.Hour)
			w.awaitWords(older, reason.RevisionMissing, "casement-revisions-default")
			w.poolShows(reason.RevisionMissing, "casement-revisions-default")

			if cure == "restore" {
				maps.Copy(w.secrets, backup)
			} else {
				w.ask(older.dnsName(), v1alpha1.ActionReconfigure, "now")
			}
			w.settle()
		})
	}
}

package modeltest

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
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

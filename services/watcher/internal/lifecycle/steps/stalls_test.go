package steps

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestABudgetThatPacesADrainDoesNotBlockIt(t *testing.T) {
	draining := claimed(v1alpha1.VerbDrain)
	refusedFor := func(d time.Duration) change {
		return func(v *hostview.View) { v.Blocked, v.BlockedSince = "web", v.Now.Add(-d) }
	}
	blockedBefore := func(v *hostview.View) { v.Status.Deferred = &v1alpha1.Retry{Reason: reason.DrainBlocked} }
	for _, step := range []Step{Drain, DrainForRemoval, Activate} {
		check(t, step, table{
			"for a moment":         {given(onOldRevision, withPod, draining, refusedFor(5*time.Second)), "run Drain AwaitingEviction"},
			"late in a long drain": {given(onOldRevision, withPod, draining, after(9*time.Minute), refusedFor(0)), "run Drain AwaitingEviction"},
			"with no progress":     {given(onOldRevision, withPod, draining, refusedFor(budgetPatience)), "run Drain DrainBlocked"},
			"at a second attempt":  {given(onOldRevision, withPod, draining, refusedFor(0), blockedBefore), "run Drain DrainBlocked"},
		})
	}
	if until := Drain.Run(viewAt(Drain, draining, refusedFor(0))).Until; !until.Equal(now.Add(budgetPatience)) {
		t.Errorf("the step asks to run again at %s", until)
	}
}

func TestACordonThatNeverTakesTimesOut(t *testing.T) {
	newLeader := func(v *hostview.View) { v.LeadingSince = v.Now }
	check(t, Drain, table{
		"in time":               {given(uncordoned, after(9*time.Minute)), "wait"},
		"after drain.timeout":   {given(uncordoned, after(10*time.Minute)), "fail"},
		"after a watcher's gap": {given(uncordoned, after(time.Hour), newLeader), "wait"},
	})
	if s := recorded(Drain, uncordoned, after(10*time.Minute)); s.Deferred == nil || s.Deferred.Reason != reason.WriteRefused {
		t.Errorf("the host records %+v", s.Deferred)
	}
}

func TestANodeThatAFinalizerHoldsKeepsItsHost(t *testing.T) {
	held := func(v *hostview.View) { v.Node.Finalizers = []string{"example.com/backup"} }
	deleted := func(v *hostview.View) { v.Node.DeletionTimestamp = new(metav1.NewTime(now)) }
	check(t, Delete, table{
		"not deleted yet": {given(held), "wait deleting the Node"},
		"just deleted":    {given(held, deleted), "wait"},
		"still there":     {given(held, deleted, after(finalizerPatience)), "wait NodeTerminating"},
	})
	check(t, Stage, table{"listed again": {given(held, deleted), "wait NodeTerminating"}})
	check(t, ActivateNewHost, table{"listed again": {given(held, deleted), "wait NodeTerminating"}})
}

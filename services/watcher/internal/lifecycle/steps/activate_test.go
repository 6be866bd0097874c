package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestActivate(t *testing.T) {
	check(t, Activate, table{
		"drained":                      {given(onOldRevision), "run Activate while drained"},
		"activated":                    {given(succeeded(v1alpha1.VerbActivate)), "done"},
		"a pod has landed":             {given(onOldRevision, withPod), "run Drain"},
		"pods are not listed yet":      {given(onOldRevision, podsUnknown), "wait"},
		"uncordoned, unconfirmed":      {given(onOldRevision, uncordoned, notContacted), "run Probe"},
		"switched already":             {given(uncordoned, withPod), "run Activate"},
		"a rollback":                   {given(inTask(v1alpha1.TaskRollback), withPod), "run Drain"},
		"a long blocked drain":         {given(onOldRevision, withPod, overdue, failed(v1alpha1.VerbDrain, reason.DrainBlocked, 1)), "run Drain"},
		"one crash":                    {given(failed(v1alpha1.VerbActivate, reason.ServiceFailed, 1)), "run Activate"},
		"three crashes":                {given(failed(v1alpha1.VerbActivate, reason.ServiceFailed, 3)), "fail ServiceFailed"},
		"an error after the deadline":  {given(overdue, failed(v1alpha1.VerbActivate, reason.Unreachable, 1)), "fail Unreachable"},
		"no worker until the deadline": {given(overdue), "run Activate"},
		"files are gone":               {given(onOldRevision, lostFiles(1)), "run Stage while drained"},
		"files keep going":             {given(onOldRevision, lostFiles(3)), "fail NotStaged"},
	})
}

func TestActivateNewHost(t *testing.T) {
	check(t, ActivateNewHost, table{
		"staged":          {given(noNode), "run Activate"},
		"activated":       {given(succeeded(v1alpha1.VerbActivate), invalidPool), "done"},
		"an invalid pool": {given(invalidPool), "wait PoolInvalid"},
		"files are gone":  {given(lostFiles(1)), "repeat"},
	})
}

func TestAJoinSwitchesALiveNodeOnlyOnceItIsDrained(t *testing.T) {
	wasDrained := func(v *hostview.View) {
		v.Node.Annotations = map[string]string{v1alpha1.NodeAnnotationCordoned: "Remove"}
	}
	check(t, ActivateNewHost, table{
		"still drained":     {given(wasDrained, onOldRevision), "run Activate while drained"},
		"uncordoned":        {given(wasDrained, onOldRevision, uncordoned), "wait"},
		"a pod has come":    {given(wasDrained, onOldRevision, withPod), "run Drain"},
		"the same revision": {given(wasDrained, uncordoned, withPod), "run Activate"},
	})
}

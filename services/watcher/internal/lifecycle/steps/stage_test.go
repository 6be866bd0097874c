package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestStage(t *testing.T) {
	check(t, Stage, table{
		"a new revision":                 {given(onOldRevision), "run Stage"},
		"staged":                         {given(onOldRevision, succeeded(v1alpha1.VerbStage)), "done"},
		"it runs the revision":           {nil, "done"},
		"it runs it, but files are gone": {given(lostFiles(1)), "run Stage"},
		"an invalid pool":                {given(onOldRevision, invalidPool), "wait PoolInvalid"},
		"no dry run of its test pod yet": {given(onOldRevision, dryRunPending), "wait"},
		"staging has begun":              {given(onOldRevision, dryRunPending, claimed(v1alpha1.VerbStage)), "run Stage"},
	})
}

func dryRunPending(v *hostview.View) { v.Pool.Admission.Pending = true }

func lostFiles(attempts int32) change {
	return func(v *hostview.View) {
		failed(v1alpha1.VerbActivate, reason.NotStaged, attempts)(v)
		v.Status.StagedRevision = ""
	}
}

package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestReboot(t *testing.T) {
	check(t, Reboot, table{
		"drained":                 {given(rebooting), "run Reboot while drained"},
		"asked":                   {given(rebooting, succeeded(v1alpha1.VerbReboot)), "done"},
		"it has booted meanwhile": {given(rebooting, booted), "done"},
		"a pod has landed":        {given(rebooting, withPod), "run Drain"},
		"uncordoned by hand":      {given(rebooting, uncordoned), "wait"},
		"a worker has begun":      {given(rebooting, withPod, claimed(v1alpha1.VerbReboot)), "run Reboot"},
		"out of time":             {given(rebooting, overdue), "run Reboot while drained RebootTimeout"},
		"out of time in a drain":  {given(rebooting, overdue, succeeded(v1alpha1.VerbDrain)), "run Reboot while drained"},
	})
}

func TestRebootNewHost(t *testing.T) {
	check(t, RebootNewHost, table{
		"not needed": {nil, "done"},
		"needed":     {given(rebooting, noNode), "run Reboot"},
		"too many":   {given(rebooting, func(v *hostview.View) { v.Status.Task.Reboots = MaxReboots + 1 }), "wait RebootLimit"},
	})
}

func TestAnUpgradeRebootsOnlyIfItsOwnRevisionNeedsIt(t *testing.T) {
	otherRevision := func(v *hostview.View) { v.Status.StagedRevision = "other" }
	for want, cases := range [][][]change{{nil, given(needsReboot, otherRevision)}, {given(needsReboot)}} {
		for _, changes := range cases {
			if got := entered(RebootIfNeeded, changes...).Task.Reboots; int(got) != want {
				t.Errorf("%d reboots, want %d", got, want)
			}
		}
	}
}

package steps

import (
	"cmp"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Hold keeps a node drained for as long as maintenance is asked for.
var Hold = Step{Name: v1alpha1.StepHold, Activity: "evicting pods", Cordon: onceContacted, Run: hold}

func hold(v *hostview.View) Result {
	maintenance := v.Maintenance()
	switch {
	case !maintenance.Due:
		return done()
	case endHasMoved(v, maintenance):
		return repeat()
	case !v.Drained() && (v.PodsKnown || !v.Node.Spec.Unschedulable):
		return drainAgain(v)
	}
	return Result{Cancel: true, Until: maintenance.End, Finding: whyHeld(v, maintenance)}
}

func whyHeld(v *hostview.View, maintenance hostview.Maintenance) reason.Finding {
	end := maintenance.End.UTC().Format(time.RFC3339)
	switch {
	case v.Reached(maintenance.End):
		return reason.MaintenanceOverdue.Findingf("still drained for a maintenance that was expected to end by %s", end)
	case maintenance.OpenEnded:
		return cmp.Or(maintenance.Fault, reason.InMaintenance.Findingf("drained for maintenance until it is ended"))
	}
	return reason.InMaintenance.Findingf("drained for maintenance until %s", end)
}

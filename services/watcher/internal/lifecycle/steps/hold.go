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
	held := reason.InMaintenance.Findingf("drained for maintenance until %s", maintenance.End.UTC().Format(time.RFC3339))
	return Result{Cancel: true, Until: maintenance.End, Finding: cmp.Or(maintenance.Fault, held)}
}

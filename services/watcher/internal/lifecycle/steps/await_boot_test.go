package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestAwaitBoot(t *testing.T) {
	check(t, AwaitBoot, table{
		"no reboot was needed":       {nil, "done"},
		"silent":                     {given(rebooting, failed(v1alpha1.VerbProbe, reason.Unreachable, 1)), "run Probe"},
		"the old boot still answers": {given(rebooting, succeeded(v1alpha1.VerbProbe)), "run Probe after a pause"},
		"the request was lost":       {given(rebooting, succeeded(v1alpha1.VerbProbe), after(time.Minute)), "run Reboot while drained"},
		"lost, and a pod has landed": {given(rebooting, succeeded(v1alpha1.VerbProbe), after(time.Minute), withPod), "run Drain"},
		"back":                       {given(rebooting, booted), "done"},
		"out of time":                {given(rebooting, overdue), "run Probe RebootTimeout"},
	})
}

func TestAwaitBootOfNewHost(t *testing.T) {
	check(t, AwaitBootOfNewHost, table{
		"no reboot was needed": {nil, "done"},
		"booting":              {given(rebooting, needsReboot), "run Probe"},
		"back":                 {given(rebooting, needsReboot, booted), "repeat"},
	})
}

func TestOnlyAServingHostThatDoesNotComeBackCountsTowardsAHalt(t *testing.T) {
	if recorded(AwaitBoot, rebooting, overdue).Failure == nil || recorded(AwaitBootOfNewHost, rebooting, overdue).Failure != nil {
		t.Error("the failure is recorded for the wrong host")
	}
}

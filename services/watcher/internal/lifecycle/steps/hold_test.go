package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestHold(t *testing.T) {
	check(t, Hold, table{
		"held":                    {given(inMaintenance), "wait InMaintenance"},
		"held under a new leader": {given(inMaintenance, podsUnknown, notContacted), "wait InMaintenance"},
		"uncordoned by hand":      {given(inMaintenance, uncordoned), "wait"},
		"a pod has landed":        {given(inMaintenance, withPod), "run Drain"},
		"the end was moved":       {given(inMaintenance, asked(v1alpha1.ActionMaintenance, "3h")), "repeat"},
		"a typo":                  {given(inMaintenance, asked(v1alpha1.ActionMaintenance, "an hour")), "wait InvalidAction"},
		"run out":                 {given(inMaintenance, after(time.Hour)), "done"},
		"ended":                   {nil, "done"},
	})
}

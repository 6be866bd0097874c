package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestDrain(t *testing.T) {
	blocked := func(v *hostview.View) { v.Blocked = "web" }
	check(t, Drain, table{
		"cordoned":                      {nil, "run Drain"},
		"not cordoned yet":              {given(uncordoned), "wait"},
		"drained":                       {given(succeeded(v1alpha1.VerbDrain)), "done"},
		"uncordoned as it ended":        {given(succeeded(v1alpha1.VerbDrain), uncordoned), "wait"},
		"a record that may be restored": {given(notContacted), "run Probe"},
		"a budget refuses for now":      {given(claimed(v1alpha1.VerbDrain), blocked), "run Drain DrainBlocked"},
		"blocked until the timeout":     {given(failed(v1alpha1.VerbDrain, reason.DrainBlocked, 1)), "fail"},
		"the cordon is refused":         {given(uncordoned, func(v *hostview.View) { v.WriteFault.Code = reason.WriteRefused }), "fail"},
		"one error":                     {given(failed(v1alpha1.VerbDrain, reason.DrainFailed, 1)), "run Drain"},
		"many errors":                   {given(failed(v1alpha1.VerbDrain, reason.DrainFailed, maxDrainErrors)), "fail"},
	})
}

func TestDrainForRemoval(t *testing.T) {
	blocked := failed(v1alpha1.VerbDrain, reason.DrainBlocked, 1)
	check(t, DrainForRemoval, table{
		"cordoned":                   {nil, "run Drain"},
		"held":                       {given(removalHeld), "wait"},
		"no Node":                    {given(noNode), "done"},
		"blocked":                    {given(failed(v1alpha1.VerbDrain, reason.DrainBlocked, 9)), "run Drain"},
		"blocked on a dead node":     {given(blocked, nodeIs(corev1.ConditionUnknown)), "run Drain RemovalBlocked"},
		"blocked on a sick node":     {given(blocked, nodeIs(corev1.ConditionFalse)), "run Drain"},
		"abandoned while it serves":  {given(asked(v1alpha1.ActionAbandon, "true")), "run Drain"},
		"abandoned while it is down": {given(asked(v1alpha1.ActionAbandon, "true"), nodeIs(corev1.ConditionFalse)), "done"},
	})
}

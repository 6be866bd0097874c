package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestClean(t *testing.T) {
	check(t, Clean, table{
		"drained":              {nil, "run Remove while drained"},
		"cleaned":              {given(succeeded(v1alpha1.VerbRemove), removalHeld), "done"},
		"held":                 {given(removalHeld), "wait"},
		"a pod has landed":     {given(withPod), "run Drain"},
		"a pod on a dead node": {given(withPod, nodeIs(corev1.ConditionUnknown)), "run Drain"},
		"an empty dead node":   {given(nodeIs(corev1.ConditionUnknown)), "run Remove while drained"},
		"one lost connection":  {given(failed(v1alpha1.VerbRemove, reason.ConnectionLost, 1)), "run Remove while drained"},
		"two lost connections": {given(failed(v1alpha1.VerbRemove, reason.ConnectionLost, 2)), "run Remove while drained RemovalBlocked"},
		"the host is off":      {given(failed(v1alpha1.VerbRemove, reason.Unreachable, 1)), "run Remove while drained RemovalBlocked"},
		"abandoned":            {given(asked(v1alpha1.ActionAbandon, "true")), "done"},
	})
}

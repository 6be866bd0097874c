package steps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDelete(t *testing.T) {
	check(t, Delete, table{
		"drained":              {nil, "wait deleting the Node deleting the host"},
		"no Node":              {given(noNode), "wait confirming that, deleting the host"},
		"a pod has landed":     {given(withPod), "run Drain"},
		"uncordoned by hand":   {given(uncordoned), "wait"},
		"a pod on a dead node": {given(withPod, nodeIs(corev1.ConditionUnknown)), "wait deleting the Node deleting the host"},
	})
}

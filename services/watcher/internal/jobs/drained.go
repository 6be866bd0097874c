package jobs

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// MayClaim is false for an operation that would end pods on a node that has been uncordoned since it was queued.
func MayClaim(op *v1alpha1.Operation, node *corev1.Node) bool {
	return !op.NeedsDrain || node == nil || node.Spec.Unschedulable
}

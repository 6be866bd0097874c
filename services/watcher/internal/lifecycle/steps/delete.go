package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Delete deletes the Node and the WindowsHost.
var Delete = Step{Name: v1alpha1.StepDelete, Activity: "deleting the Node", Cordon: mayRemove, Run: deleteNode}

func deleteNode(v *hostview.View) Result {
	if !v.Drained() && !nodeIsDead(v) {
		return drainAgain(v)
	}
	return Result{DeleteNode: v.Node, DeleteHost: true, ConfirmNoNode: v.Node == nil}
}

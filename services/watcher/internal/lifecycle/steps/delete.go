package steps

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Delete deletes the Node and the WindowsHost.
var Delete = Step{Name: v1alpha1.StepDelete, Activity: "deleting the Node", Cordon: mayRemove, Run: deleteNode}

func deleteNode(v *hostview.View) Result {
	if !v.Drained() && !nodeIsDead(v) {
		return drainAgain(v)
	}
	return DeleteNodeAndHost(v)
}

// finalizerPatience is how long another controller may take to let a deleted Node go before that is the host's reason.
const finalizerPatience = 10 * time.Second

// DeleteNodeAndHost keeps the host for as long as a finalizer keeps its Node.
func DeleteNodeAndHost(v *hostview.View) Result {
	switch {
	case v.Node == nil:
		return Result{DeleteHost: true, ConfirmNoNode: true}
	case v.Node.DeletionTimestamp == nil:
		return Result{DeleteNode: v.Node, DeleteHost: len(v.Node.Finalizers) == 0}
	}
	if until := v.Node.DeletionTimestamp.Add(finalizerPatience); !v.Reached(until) {
		return Result{Until: until}
	}
	return Result{Finding: nodes.Terminating(v.Node)}
}

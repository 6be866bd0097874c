package status

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

func phaseOf(v *hostview.View, ofTask v1alpha1.Phase, why reason.Code) v1alpha1.Phase {
	s := v.Status
	switch {
	case v.Host.Leaving():
		return v1alpha1.PhaseRemoving
	case s.HostID == "":
		return unacceptedPhase(why)
	case v.Fleet.Inherits != nil:
		return s.Phase // Its Node comes with the next result.
	case v.In(v1alpha1.TaskMaintenance):
		return maintenancePhase(v)
	case v.In(v1alpha1.TaskRestore) && (v.At(v1alpha1.StepBeforeRelease) || v.At(v1alpha1.StepRelease)) && s.Phase != "":
		return s.Phase
	case stillDown(v):
		return v1alpha1.PhaseNotReady
	case ofTask != "":
		return ofTask
	}
	return idlePhase(v)
}

// stillDown keeps the phase, and so the alert, of a node that was not Ready before its upgrade or reboot began.
func stillDown(v *hostview.View) bool {
	task := v.Status.Task
	return task != nil && task.Kind.Disruptive() && v.Status.Phase == v1alpha1.PhaseNotReady && !nodes.Ready(v.Node)
}

func idlePhase(v *hostview.View) v1alpha1.Phase {
	switch {
	case nodes.InService(v.Node):
		return v1alpha1.PhaseReady
	case v.Status.Revision == "" && v.Node == nil:
		return v1alpha1.PhasePending
	}
	return v1alpha1.PhaseNotReady
}

// maintenancePhase is PhaseMaintenance only while the node is drained and held, since patching tools wait for that.
func maintenancePhase(v *hostview.View) v1alpha1.Phase {
	switch {
	case v.Resuming():
		return v1alpha1.PhaseResuming
	case !v.At(v1alpha1.StepHold):
		return v1alpha1.PhaseDraining
	case v.Drained():
		return v1alpha1.PhaseMaintenance
	case v.Node.Spec.Unschedulable && !v.PodsKnown:
		return v.Status.Phase // A new leader's watch has yet to start.
	}
	return v1alpha1.PhaseDraining
}

func unacceptedPhase(why reason.Code) v1alpha1.Phase {
	switch why {
	case reason.Duplicate:
		return v1alpha1.PhaseDuplicate
	case reason.InvalidEntry, reason.ClonedHost, reason.ForeignCluster, reason.NodeNameTaken, reason.HostKeyChanged, reason.TooManyHosts:
		return v1alpha1.PhaseRefused
	}
	return v1alpha1.PhasePending
}

package steps

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Soak lets minReadySeconds pass, and waits for the Lease to be renewed once more.
var Soak = Step{Name: v1alpha1.StepSoak, Activity: "checking that the node stays healthy", Enter: beginSoak, Run: soak}

func beginSoak(v *hostview.View, s *v1alpha1.HostStatus) {
	s.Task.KubeletStarted = s.Facts.KubeletStarted
	s.Task.LeaseRenewed = new(metav1.NewMicroTime(v.Lease))
}

func soak(v *hostview.View) Result {
	task := v.Status.Task
	until := task.StepStartedAt.Add(v.Spec.MinReady())
	if v.Spec.MinReady() == 0 || v.Reached(until) && task.LeaseRenewed != nil && v.Lease.After(task.LeaseRenewed.Time) {
		return done()
	}
	if !nodes.Ready(v.Node) {
		return repeat() // Only a probe can find why, and what to repair.
	}
	return failIfOverdue(v, Result{Until: until})
}

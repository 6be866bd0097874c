package steps

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Verify waits until the agent reports health, the Node is Ready and the new kubelet has renewed its Lease.
var Verify = Step{Name: v1alpha1.StepVerify, Activity: "waiting for the node to be healthy", Run: verify}

// VerifyNewHost waits, for as long as it takes, until the Node is Ready and the agent reports health.
var VerifyNewHost = Step{Name: v1alpha1.StepVerify, Activity: "waiting for the node to be healthy", Run: verifyNewHost}

// leasePatience is how long a healthy host is not probed again while its Lease is awaited.
const leasePatience = 15 * time.Second

func runsRevisionHealthily(v *hostview.View) bool {
	return v.Status.Facts.Healthy && v.Status.Facts.Revision == v.Status.Task.Revision
}

func verify(v *hostview.View) Result {
	healthy := runsRevisionHealthily(v)
	if healthy && v.LeaseRenewed() && v.NodeReady() && !keepsRestarting(v) {
		return done()
	}
	if until := v.Status.Task.StepStartedAt.Add(leasePatience); healthy && !v.Reached(until) {
		return failIfOverdue(v, Result{Until: until})
	}
	return failIfOverdue(v, poll(v))
}

// keepsRestarting stops a kubelet that never lasts through the soak from trying for ever with no failure on record.
func keepsRestarting(v *hostview.View) bool {
	return v.Spec.MinReady() > 0 && v.Status.Task.KubeletStarted != nil && v.Overdue() && v.Status.Failure == nil
}

func verifyNewHost(v *hostview.View) Result {
	var r Result
	switch {
	case v.Node == nil:
		return repeat()
	case v.NodeReady() && v.Status.Facts.Healthy && !v.CloudTokenDue():
		return done()
	case v.LiveIsStale():
		r = run(v, v1alpha1.VerbActivate) // The network plugin's image may need the very mirror that was just added.
	case v.NodeReady():
		r = poll(v) // Services that follow the pod network, such as kube-proxy, start after the activation.
	}
	if v.Overdue() {
		r.Finding = v.NodeNotReady()
	}
	return r
}

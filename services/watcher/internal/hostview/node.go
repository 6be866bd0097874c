package hostview

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Unhealthy reports whether a host that has joined is known to have a fault that would fail the checks after a disruption.
func Unhealthy(s *v1alpha1.HostStatus, n *corev1.Node) bool {
	// A host that is yet to be moved from WMCO has no plan to be healthy by.
	serviceFailed := s.Facts != nil && s.Facts.Revision != "" && !s.Facts.Healthy
	return !nodes.Ready(n) || serviceFailed || s.FailedTestPod
}

// Drained reports whether the node is cordoned and empty now.
func (v *View) Drained() bool {
	return v.Node == nil || v.Node.Spec.Unschedulable && v.PodsKnown && len(v.Pods) == 0
}

// LeaseRenewed reports whether the kubelet that runs now has renewed the Lease. A dead kubelet's Node stays Ready for 50 s.
func (v *View) LeaseRenewed() bool {
	started := v.Status.Facts.KubeletStarted
	return started != nil && v.Lease.After(started.Time)
}

// NodeReady does not take the word of a kubelet from before the task's reboot, when the pod network may not be back yet.
func (v *View) NodeReady() bool {
	started := v.Status.Facts.KubeletStarted
	heartbeat := nodes.ReadyCondition(v.Node).LastHeartbeatTime.Time
	if v.Status.Task.Reboots > 0 && started != nil && heartbeat.Before(started.Truncate(time.Second)) {
		return false
	}
	return nodes.Ready(v.Node)
}

// NodeNotReady gives the agent's cause if it has one, and otherwise the kubelet's.
func (v *View) NodeNotReady() reason.Finding {
	cause := nodes.ReadyCondition(v.Node).Message
	if facts := v.Status.Facts; facts != nil && !facts.Healthy {
		cause = cmp.Or(facts.HealthMessage, cause)
	}
	return reason.NodeNotReady.Findingf("node %s is not Ready: %s", v.Status.NodeName, cmp.Or(cause, "it gives no cause"))
}

// ServiceFailed is the finding for a host whose agent does not report health.
func (v *View) ServiceFailed() reason.Finding {
	return reason.ServiceFailed.Findingf("%s", cmp.Or(v.Status.Facts.HealthMessage, "the host's services are not healthy"))
}

// NodeKeepsBeingDeleted is found once a join has lost a second Node, until one is Ready. One deletion may be a person's.
func (v *View) NodeKeepsBeingDeleted() reason.Finding {
	if r := v.Status.Registration; r == nil || r.Deletions < 2 || nodes.Ready(v.Node) {
		return reason.Finding{}
	}
	return v.NodeDeleted()
}

// NodeDeleted is the finding for a join whose Node came and went.
func (v *View) NodeDeleted() reason.Finding {
	return reason.NodeDeleted.Findingf(
		"node %s registered and was deleted, as a cloud controller does to a machine that its cloud does not know", v.Status.NodeName)
}

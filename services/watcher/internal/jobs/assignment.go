// Package jobs is the watcher's side of the bus: it queues jobs, grants claims, collects outcomes and vouches for certificates.
package jobs

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// View is what the last round planned from.
type View struct {
	Cluster   plan.Cluster
	Pools     map[string]*pools.Target
	Revisions map[string]*plan.Revision
}

var verbs = map[v1alpha1.Verb]casementv1.Verb{
	v1alpha1.VerbProbe:    casementv1.Verb_VERB_PROBE,
	v1alpha1.VerbStage:    casementv1.Verb_VERB_STAGE,
	v1alpha1.VerbActivate: casementv1.Verb_VERB_ACTIVATE,
	v1alpha1.VerbReboot:   casementv1.Verb_VERB_REBOOT,
	v1alpha1.VerbRemove:   casementv1.Verb_VERB_REMOVE,
	v1alpha1.VerbDrain:    casementv1.Verb_VERB_DRAIN,
	v1alpha1.VerbSecure:   casementv1.Verb_VERB_SECURE,
	v1alpha1.VerbFinish:   casementv1.Verb_VERB_FINISH,
	v1alpha1.VerbRevert:   casementv1.Verb_VERB_REVERT,
}

// WorkerFor is the only user that may claim the host's operation.
func WorkerFor(h *v1alpha1.WindowsHost) bus.User {
	if h.Status.Operation.Verb == v1alpha1.VerbDrain {
		return bus.Drainer
	}
	return bus.Configurator(h.SiteName())
}

// Reach says how to get to a host, and which machine must be there. Its request asks for nothing yet.
func Reach(h *v1alpha1.WindowsHost, pool *v1alpha1.PoolSpec, clusterID string) *casementv1.HostAssignment {
	a := &casementv1.HostAssignment{
		Address: h.Spec.Address,
		Port:    uint32(pool.Port(h.Spec)),
		User:    inventory.UserName(h.Spec.User),
		HostKey: cmp.Or(h.Spec.HostKey, h.Status.HostKey),
		Request: &casementv1.AgentRequest{},
	}
	if s := h.Status; s.HostID != "" && s.Facts != nil {
		a.Request.Target = &casementv1.Identity{HostId: s.HostID, ClusterId: clusterID, SmbiosUuid: s.Facts.SMBIOSUUID}
		a.RotateKey = true
	}
	return a
}

// AskForPreflight makes a probe gather what preflight needs, and has the payload checked before the host is touched.
func AskForPreflight(request *casementv1.AgentRequest, target *pools.Target) {
	revision := target.Revision
	request.Checks = &casementv1.Checks{ApiServer: revision.Kubelet.APIServer, DataRoot: cmp.Or(revision.DataRoot, `C:\`), Naming: revision.Naming.Ask("")}
	if revision.Overlay != nil {
		request.Checks.NetworkMode = revision.Overlay.Mode
	}
	request.Plan = &casementv1.Plan{Components: revision.Downloads()}
	target.Downloads.AddTo(request.GetPlan().GetComponents())
}

// Joins reports whether the host's operation needs a join token.
func Joins(h *v1alpha1.WindowsHost) bool {
	t, op := h.Status.Task, h.Status.Operation
	return t != nil && op != nil && t.Kind == v1alpha1.TaskJoin && t.Step == v1alpha1.StepActivate && op.Verb == v1alpha1.VerbActivate
}

// HostAssignment is a configurator's work for the host's operation, but for the sequence number and the join token.
func (v *View) HostAssignment(h *v1alpha1.WindowsHost) (*casementv1.HostAssignment, error) {
	target := pools.Of(v.Pools, h)
	if target == nil {
		return nil, fmt.Errorf("pool %s is missing", h.PoolName())
	}
	s := &h.Status
	a := Reach(h, &target.Pool.Spec, v.Cluster.ID)
	request, task := a.GetRequest(), ptr.Deref(s.Task, v1alpha1.Task{})
	switch s.Operation.Verb {
	case v1alpha1.VerbProbe:
		if s.HostID == "" && target.Revision != nil {
			AskForPreflight(request, target)
			request.Checks.Challenge = s.Operation.ID
			a.LeaveNoTrace = s.LeftToWMCO
			request.Checks.Naming = target.Revision.Naming.Ask(h.MachineName())
		}
	case v1alpha1.VerbReboot:
		request.BootId = task.BootID
	case v1alpha1.VerbRevert:
		a.LeaveNoTrace = true
	case v1alpha1.VerbStage, v1alpha1.VerbActivate, v1alpha1.VerbSecure:
		revision := v.Revisions[s.Operation.Revision]
		if revision == nil {
			return nil, fmt.Errorf("revision %s is not stored", s.Operation.Revision)
		}
		var live *plan.Live
		if s.Operation.Verb != v1alpha1.VerbStage {
			live = target.Live
			request.Restart = task.Restart && task.Step == v1alpha1.StepActivate
			request.KeepRevision = task.Step != v1alpha1.StepActivate || task.Kind == v1alpha1.TaskMaintenance
			request.HealthTimeoutSeconds = uint32(max(min(target.Pool.Spec.HealthTimeout(), 2*time.Minute), time.Second).Seconds())
		}
		request.Plan = plan.Render(revision, live, plan.Host{ID: s.HostID, NodeName: s.NodeName, NodeIP: s.NodeIP, Machine: h.MachineName()})
		target.Downloads.AddTo(request.GetPlan().GetComponents())
		if task.Step == v1alpha1.StepSuspend && task.Deadline != nil {
			request.Plan.RepairPausedUntil = timestamppb.New(task.Deadline.Time)
		}
	}
	return a, nil
}

// DrainAssignment is a drainer's work for the host's node.
func (v *View) DrainAssignment(h *v1alpha1.WindowsHost, node *corev1.Node) (*casementv1.DrainAssignment, error) {
	target := pools.Of(v.Pools, h)
	if target == nil {
		return nil, fmt.Errorf("pool %s is missing", h.PoolName())
	}
	spec := &target.Pool.Spec
	return &casementv1.DrainAssignment{
		Node:               node.Name,
		NodeUid:            string(node.UID),
		Timeout:            durationpb.New(spec.DrainTimeout()),
		GracePeriodSeconds: ptr.Deref(spec.Drain.GracePeriodSeconds, -1),
		DeleteEmptyDirData: ptr.Deref(spec.Drain.DeleteEmptyDirData, true),
		EvictUnmanagedPods: spec.Drain.EvictUnmanagedPods || h.Status.Task != nil && h.Status.Task.Kind == v1alpha1.TaskRemove,
	}, nil
}

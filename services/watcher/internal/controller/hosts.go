package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

func hostKey(h *v1alpha1.WindowsHost) string { return "host/" + string(h.UID) }

// withReservations returns the hosts as the fleet pass must see them: a slot or a name stays taken while its write is under way.
func (rd *round) withReservations(hosts map[string]*v1alpha1.WindowsHost) []*v1alpha1.WindowsHost {
	all := make([]*v1alpha1.WindowsHost, 0, len(hosts))
	for _, h := range hosts {
		if reserved := rd.reservation(hostKey(h)); reserved != nil {
			copied := *h
			copied.Status = *reserved
			h = &copied
		}
		all = append(all, h)
	}
	return all
}

func (rd *round) reservation(key string) *v1alpha1.HostStatus {
	if one, underWay := rd.pending[key]; underWay {
		return one.status
	}
	if failure := rd.failedWrites[key]; rd.now.Before(failure.retryAt) {
		return failure.status
	}
	return nil
}

// takesSlotOrName reports whether a decision uses something that the fleet pass hands out.
// What a decision gives back is free only once it is stored.
func takesSlotOrName(before, after *v1alpha1.HostStatus, result *hostview.FleetResult) bool {
	accepted := before.HostID == "" && after.HostID != "" && result.Inherits == nil
	if accepted || after.Task == nil {
		return accepted
	}
	if after.Task.Kind == v1alpha1.TaskRemove {
		return before.Task == nil || before.Task.Kind != v1alpha1.TaskRemove
	}
	return after.Task.Kind.Disruptive() && (before.Task == nil || !before.Task.Kind.Disruptive())
}

// reconcileHost decides for one host, and queues the writes. A host whose last writes are under way waits for them.
func (rd *round) reconcileHost(h *v1alpha1.WindowsHost, result *hostview.FleetResult) {
	key := hostKey(h)
	failure, hasFailed := rd.failedWrites[key]
	if _, busy := rd.pending[key]; busy || rd.reservation(key) != nil {
		rd.wakeAt(failure.retryAt)
		return
	}
	in := rd.input(h, result)
	in.WriteFault = refusalOf(failure, rd.now)
	d := decide(in, rd.Log)
	rd.wakeAt(d.Wake)

	writesNode := d.Node != nil || d.DeleteNode != nil
	writesStatus := !reflect.DeepEqual(d.Status, h.Status)
	writesAny := writesNode || writesStatus || d.Delete || len(d.Clear) > 0
	switch {
	case !hasFailed && !writesAny:
	case !writesAny:
		rd.writer.forget(key)
		rd.stale.Notify() // The status may still tell of the failure.
	case !rd.now.Before(failure.retryAt):
		rd.queueWrites(h, result, d, false)
	case in.WriteFault.Found() && writesStatus && !d.NodeFirst:
		// The status must say why the Node cannot be written, also during the back-off.
		rd.queueWrites(h, result, withoutNodeWrites(d), writesNode)
	default:
		rd.wakeAt(failure.retryAt)
	}
}

func withoutNodeWrites(d lifecycle.Decision) lifecycle.Decision {
	d.Node = nil
	d.DeleteNode = nil
	d.Delete = false
	return d
}

// queueWrites ends the host's back-off if they succeed, unless they leave out the write that it is for.
func (rd *round) queueWrites(h *v1alpha1.WindowsHost, result *hostview.FleetResult, d lifecycle.Decision, partial bool) {
	r, key := rd.reconciler, hostKey(h)
	one := write{run: func(ctx context.Context) error {
		err := r.apply(ctx, h, result.Node, d)
		if err == nil && !partial {
			r.writer.forget(key)
		}
		return err
	}}
	if takesSlotOrName(&h.Status, &d.Status, result) {
		one.status = &d.Status
	}
	r.writer.add(key, one)
}

func (rd *round) input(h *v1alpha1.WindowsHost, result *hostview.FleetResult) hostview.Input {
	in := hostview.Input{
		Now: rd.now, Host: h, Pools: rd.view.Pools, Fleet: result, Revisions: rd.view.Revisions,
		ServerVersion: rd.view.Cluster.Version, KeyVersion: rd.key, LeadingSince: rd.since, NewID: newID,
		WMCO: rd.view.Cluster.WMCO, NodeCA: rd.view.Cluster.NodeCA,
		SourceFault: rd.source.Faults[h.Labels[v1alpha1.LabelSource]],
	}
	if node := h.Owner().Node; node != "" {
		in.OwnerNodeGone = rd.nodes.Get(node) == nil
	}
	if h.Status.Task != nil {
		if lease := rd.leases.Get(h.Status.NodeName); lease != nil && lease.Spec.RenewTime != nil {
			in.Lease = lease.Spec.RenewTime.Time
		}
	}
	if pods, known := rd.pods.List(h.Status.NodeName); known {
		in.Pods = nodepods.Evictable(pods, nodes.Ready(result.Node), rd.now)
		in.PodsKnown = true
		in.PodChecks = rd.testPods.Observe(h, result.Node, pods)
	}
	var quietAt time.Time
	in.Work, quietAt = rd.memory.Recall(h, rd.now)
	rd.wakeAt(quietAt)
	return in
}

// decide turns a panic into that host's reason. Otherwise one odd status would end each leader in turn.
func decide(in hostview.Input, log *slog.Logger) (d lifecycle.Decision) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		d = lifecycle.Decision{Status: *in.Host.Status.DeepCopy()}
		d.Status.Reason = reason.InternalError
		d.Status.Message = text.Line(fmt.Sprintf("the watcher cannot decide this host's next step, and its log has more: %v", cause), 1000)
		if in.Host.Status.Message != d.Status.Message {
			d.Status.ReasonSince = new(metav1.NewTime(in.Now))
			log.Error("panic while deciding for a host", "host", in.Host.Name, "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	return lifecycle.Next(in)
}

// nodeWriteError is a failed write to a host's Node, which the host's own status can tell of.
type nodeWriteError struct{ error }

func (e nodeWriteError) Unwrap() error { return e.error }

// refusalPatience outlasts the refusals of an API server that has just started.
const refusalPatience = 5 * time.Second

func refusalOf(failure failedWrite, now time.Time) reason.Finding {
	_, ofNode := errors.AsType[nodeWriteError](failure.err)
	if !ofNode || failure.refusedSince.IsZero() || now.Sub(failure.refusedSince) < refusalPatience {
		return reason.Finding{}
	}
	return reason.WriteRefused.Findingf("cannot %v", failure.err)
}

func newID() string { return strings.ToLower(rand.Text()) }

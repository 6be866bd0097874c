package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/source"
	"github.com/casement-project/casement/services/watcher/internal/source/machineapi"
)

const (
	// writers is how many API writes are in flight at once.
	writers = 32
	// longestSleep is a safety net: every change and deadline starts a round by itself.
	longestSleep = time.Minute
)

// round holds one round's working state.
type round struct {
	*reconciler
	now    time.Time
	source source.Report
	stuck  []machineapi.Stuck
	view   *jobs.View
	key    string

	mu   sync.Mutex
	wake time.Time
	errs []error
}

// round returns when the next one is due, should nothing change before.
func (r *reconciler) round(ctx context.Context) time.Time {
	rd := &round{reconciler: r, now: time.Now()}
	rd.wake = rd.now.Add(longestSleep)

	f := rd.gather(ctx)
	began := time.Now()
	result := fleet.Evaluate(fleet.World{
		Now: rd.now, ClusterID: f.cluster.ID, Hosts: slices.Collect(maps.Values(f.hosts)),
		Nodes: f.nodes, Pools: rd.view.Pools, Unsettled: rd.source.Unsettled,
	})
	thinking := time.Since(began)
	rd.wakeAt(result.Wake)
	unrecorded := rd.recordPools(ctx, result)

	began = time.Now()
	decided := rd.decideHosts(f.hosts, result, unrecorded)
	thinking += time.Since(began)
	var group errgroup.Group
	group.SetLimit(writers)
	for _, d := range decided {
		group.Go(func() error {
			return rd.try(ctx, func(ctx context.Context) error { return r.apply(ctx, d.host, d.node, d.Decision) })
		})
	}
	for _, secret := range jobs.Spent(f.secrets, r.hosts.All()) {
		group.Go(func() error {
			return rd.try(ctx, func(ctx context.Context) error { return r.secrets.Delete(ctx, secret) })
		})
	}
	_ = group.Wait() // try has noted every error.

	rd.publish(ctx)
	rd.logErrors(ctx)
	// Under a flood of changes, spend at most half a core on deciding.
	time.Sleep(thinking)
	return rd.wake
}

func (rd *round) gather(ctx context.Context) facts {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var f facts
	var err error
	rd.source, err = rd.entries.Sync(ctx, rd.now)
	rd.wakeAt(rd.source.Wake)
	rd.failed(err)
	f.secrets, f.pools = rd.secrets.All(), rd.pools.All()
	f.nodes = rd.nodes.All()
	f.cluster, f.clusterFault = rd.cluster.Get()
	rd.stuck = rd.syncMachines(ctx, f)
	f.hosts, err = rd.direct.Sync(ctx)
	rd.failed(err)
	rd.source.Unsettled = rd.source.Unsettled || err != nil
	rd.view, err = rd.planner.view(ctx, f)
	rd.failed(err)
	notePools(rd.view, rd.stuck)
	rd.claims.Show(rd.view)
	rd.key = rd.checks.seeKey(f.secrets[v1alpha1.KeySecret])
	return f
}

// decideHosts returns the decisions that change something.
func (rd *round) decideHosts(hosts map[string]*v1alpha1.WindowsHost, j fleet.Result, unrecorded map[string]bool) []decided {
	var changes []decided
	for name, h := range hosts {
		// A slot or a removal counts only once the pool's status has it.
		if unrecorded[h.PoolName()] {
			j.Hosts[name].Granted = ""
			j.Hosts[name].MayRemove = j.Hosts[name].MayRemove && h.Status.Task != nil && h.Status.Task.Kind == v1alpha1.TaskRemove
		}
		in := hostview.Input{
			Now: rd.now, Host: h, Pools: rd.view.Pools, Fleet: j.Hosts[name], Revisions: rd.view.Revisions,
			ServerVersion: rd.view.Cluster.Version, KeyVersion: rd.key, LeadingSince: rd.since, NewID: newID,
			WMCO: rd.view.Cluster.WMCO, NodeCA: rd.view.Cluster.NodeCA,
		}
		if h.Labels[v1alpha1.LabelSource] == v1alpha1.SourceConfigMap {
			in.SourceFault = rd.source.Fault
		}
		if node := h.Annotations[v1alpha1.AnnotationMachineNode]; node != "" && h.IsMachine() {
			in.MachineNodeGone = rd.nodes.Get(node) == nil
		}
		if h.Status.Task != nil {
			if lease := rd.leases.Get(h.Status.NodeName); lease != nil && lease.Spec.RenewTime != nil {
				in.Lease = lease.Spec.RenewTime.Time
			}
		}
		if pods, known := rd.pods.List(h.Status.NodeName); known {
			in.Pods, in.PodsKnown = nodepods.Evictable(pods, nodes.Ready(in.Fleet.Node)), true
		}
		var quietAt time.Time
		in.Work, quietAt = rd.memory.Recall(h, rd.now)
		d := lifecycle.Next(in)
		rd.wakeAt(quietAt)
		rd.wakeAt(d.Wake)
		if d.Node != nil || d.DeleteNode != nil || d.Delete || len(d.Clear) > 0 || !reflect.DeepEqual(d.Status, h.Status) {
			changes = append(changes, decided{h, in.Fleet.Node, d})
		}
	}
	return changes
}

// publish hands what is now recorded to the queue, the periodic checks and the metrics.
func (rd *round) publish(ctx context.Context) {
	hosts := rd.hosts.All()
	awaited, withPods := map[string]bool{}, map[string]bool{}
	for _, h := range hosts {
		if h.Status.Task != nil {
			awaited[h.Status.NodeName] = true
		}
		if n := rd.nodes.Get(h.Status.NodeName); n != nil && (h.Status.Task != nil || n.Spec.Unschedulable) {
			withPods[n.Name] = true
		}
	}
	rd.pods.Watch(ctx, withPods)
	rd.awaited.Store(&awaited)
	rd.memory.Keep(hosts)
	rd.queue.Want(hosts)
	rd.wakeAt(rd.checks.start(ctx, hosts, rd.view, rd.now))
	rd.Metrics.Show(&metrics.Round{
		Began: rd.now, Ended: time.Now(), Hosts: hosts, Pools: rd.pools.All(), Errors: len(rd.errs),
		StuckMachines: rd.stuckMachines(), HeldInputs: len(rd.view.Cluster.Held),
	})
}

func newID() string { return strings.ToLower(rand.Text()) }

// try runs one host's or pool's writes, so that a failure there affects no other.
func (rd *round) try(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	err := write(ctx)
	rd.failed(err)
	return err
}

func (rd *round) failed(err error) {
	if err == nil {
		return
	}
	rd.wakeAt(time.Now().Add(time.Second))
	// A lost race is no fault: the winner's write starts the next round.
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		rd.mu.Lock()
		defer rd.mu.Unlock()
		rd.errs = append(rd.errs, err)
	}
}

func (rd *round) wakeAt(t time.Time) {
	rd.mu.Lock()
	defer rd.mu.Unlock()
	if t.After(rd.now) && t.Before(rd.wake) {
		rd.wake = t
	}
}

// logErrors says a lasting fault once.
func (rd *round) logErrors(ctx context.Context) {
	message := ""
	if len(rd.errs) > 0 {
		slices.SortFunc(rd.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		message = text.Line(errors.Join(rd.errs...).Error(), 2000)
	}
	if message != "" && message != rd.lastErrs && ctx.Err() == nil {
		rd.Log.Warn("some writes failed and will be tried again", "error", message)
	}
	rd.lastErrs = message
}

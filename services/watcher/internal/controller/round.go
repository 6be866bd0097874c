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
	"github.com/casement-project/casement/services/watcher/internal/jointoken"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
	"github.com/casement-project/casement/services/watcher/internal/source"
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
	view   *revisions.View
	key    string

	mu   sync.Mutex
	wake time.Time
	errs []error
}

// round returns when the next one is due, should nothing change before.
func (r *reconciler) round(ctx context.Context) time.Time {
	rd := &round{reconciler: r, now: time.Now()}
	rd.wake = rd.now.Add(longestSleep)

	objects := rd.gather(ctx)
	began := time.Now()
	result := fleet.Evaluate(fleet.World{
		Now: rd.now, ClusterID: objects.Cluster.ID, Hosts: slices.Collect(maps.Values(objects.Hosts)),
		Nodes: objects.Nodes, Pools: rd.view.Pools, Unsettled: rd.source.Unsettled,
	})
	thinking := time.Since(began)
	rd.wakeAt(result.Wake)
	unrecorded := rd.recordPools(ctx, result)

	began = time.Now()
	decided := rd.decideHosts(objects.Hosts, result, unrecorded)
	thinking += time.Since(began)
	var group errgroup.Group
	group.SetLimit(writers)
	for _, d := range decided {
		group.Go(func() error {
			return rd.try(ctx, func(ctx context.Context) error { return r.apply(ctx, d.host, d.node, d.Decision) })
		})
	}
	for _, secret := range jointoken.Spent(objects.Secrets, r.hosts.All()) {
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

// gather syncs the sources and resolves the pools, both of which may write.
func (rd *round) gather(ctx context.Context) revisions.Objects {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	rd.source = source.SyncAll(ctx, rd.now, rd.sources, rd.failed)
	rd.wakeAt(rd.source.Wake)
	objects := revisions.Objects{Hosts: rd.source.Checked, Secrets: rd.secrets.All(), Pools: rd.pools.All(), Nodes: rd.nodes.All()}
	objects.Cluster, objects.ClusterFault = rd.cluster.Get()
	var err error
	rd.view, err = rd.revisions.Sync(ctx, objects)
	rd.failed(err)
	notePools(rd.view, rd.source)
	rd.testPods.NoteAdmission(rd.view.Pools)
	rd.lastView.Store(rd.view)
	rd.key = rd.prober.SetKey(objects.Secrets[v1alpha1.KeySecret])
	return objects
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
		in.SourceFault = rd.source.Faults[h.Labels[v1alpha1.LabelSource]]
		if node := h.Owner().Node; node != "" {
			in.OwnerNodeGone = rd.nodes.Get(node) == nil
		}
		if h.Status.Task != nil {
			if lease := rd.leases.Get(h.Status.NodeName); lease != nil && lease.Spec.RenewTime != nil {
				in.Lease = lease.Spec.RenewTime.Time
			}
		}
		if pods, known := rd.pods.List(h.Status.NodeName); known {
			in.Pods, in.PodsKnown = nodepods.Evictable(pods, nodes.Ready(in.Fleet.Node)), true
			in.PodChecks = rd.testPods.Observe(h, in.Fleet.Node, pods)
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

// publish hands what is now recorded to the queue, the prober and the metrics.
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
	rd.wakeAt(rd.testPods.Sync(ctx, hosts, rd.view, rd.now))
	rd.wakeAt(rd.prober.Start(ctx, hosts, rd.view, rd.now))
	rd.Metrics.Show(&metrics.Round{
		Began: rd.now, Ended: time.Now(), Hosts: hosts, Pools: rd.pools.All(), Errors: len(rd.errs),
		Stuck: rd.source.Stuck, HeldInputs: len(rd.view.Cluster.Held),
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

package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/jointoken"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// longestSleep is a safety net: every change and deadline starts a round by itself.
const longestSleep = time.Minute

// round holds one round's working state.
type round struct {
	*reconciler
	now    time.Time
	source source.Report
	view   *revisions.View
	key    string

	// pending and failedWrites are the writer's as the round began.
	pending      map[string]write
	failedWrites map[string]failedWrite

	wake time.Time
	errs []error
}

// round returns when the next one is due, should nothing change before.
func (r *reconciler) round(ctx context.Context) time.Time {
	rd := &round{reconciler: r, now: time.Now()}
	rd.wake = rd.now.Add(longestSleep)
	rd.pending, rd.failedWrites = r.writer.snapshot()
	objects := rd.gather(ctx)

	began := time.Now()
	result := fleet.Evaluate(fleet.World{
		Now: rd.now, ClusterID: objects.Cluster.ID, Hosts: rd.withReservations(objects.Hosts),
		Nodes: objects.Nodes, Pools: rd.view.Pools, Unsettled: rd.source.Unsettled,
	})
	thinking := time.Since(began)
	rd.wakeAt(result.Wake)
	unrecorded := rd.recordPools(ctx, result)

	began = time.Now()
	wanted := make(map[string]bool, len(objects.Hosts))
	for name, h := range objects.Hosts {
		if unrecorded[h.PoolName()] {
			withholdGrants(h, result.Hosts[name])
		}
		wanted[hostKey(h)] = true
		rd.reconcileHost(h, result.Hosts[name])
	}
	thinking += time.Since(began)
	for _, secret := range jointoken.Spent(objects.Secrets, r.hosts.All()) {
		wanted[rd.revokeJoinToken(secret)] = true
	}
	rd.noteFailedWrites(wanted)

	rd.publish(ctx)
	rd.logErrors(ctx)
	// Under a flood of changes, spend at most half a core on deciding.
	time.Sleep(thinking)
	return rd.wake
}

// withholdGrants is for a host whose pool's status could not be written. A slot or a removal counts only once that has it.
func withholdGrants(h *v1alpha1.WindowsHost, result *hostview.FleetResult) {
	result.Granted = ""
	result.MayRemove = result.MayRemove && h.Status.Task != nil && h.Status.Task.Kind == v1alpha1.TaskRemove
}

// revokeJoinToken queues the deletion of a token's Secret, and returns the write's key.
func (rd *round) revokeJoinToken(secret *corev1.Secret) string {
	key, secrets := "secret/"+secret.Name, rd.secrets
	retryAt := rd.failedWrites[key].retryAt
	rd.wakeAt(retryAt)
	if _, busy := rd.pending[key]; !busy && !rd.now.Before(retryAt) {
		rd.writer.add(key, write{run: func(ctx context.Context) error { return secrets.Delete(ctx, secret) }})
	}
	return key
}

// noteFailedWrites counts them among the round's errors, and forgets those of objects that are gone.
func (rd *round) noteFailedWrites(wanted map[string]bool) {
	for key, failure := range rd.failedWrites {
		if wanted[key] {
			rd.noteError(failure.err)
		} else {
			rd.writer.forget(key)
		}
	}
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

// failed notes an error of the round's own, and has the next round come soon.
func (rd *round) failed(err error) {
	if err != nil {
		rd.wakeAt(time.Now().Add(time.Second))
		rd.noteError(err)
	}
}

func (rd *round) noteError(err error) {
	// A lost race is no fault: the winner's write starts the next round.
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		rd.errs = append(rd.errs, err)
	}
}

func (rd *round) wakeAt(t time.Time) {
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

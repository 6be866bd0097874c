// Package controller runs the leader's rounds: gather, decide, record, publish.
//
// A round evaluates the whole fleet and then every host, from memory, and writes only what differs.
// Rounds never overlap. Hosts' writes run in the background, and a name or a slot stays reserved until its write has ended.
package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
	"github.com/casement-project/casement/services/watcher/internal/csrpolicy"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/jointoken"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/prober"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
	"github.com/casement-project/casement/services/watcher/internal/source"
	"github.com/casement-project/casement/services/watcher/internal/testpod"
)

// Options are what a leader works with.
type Options struct {
	Client    client.WithWatch
	JetStream jetstream.JetStream
	Cluster   *cluster.Reader
	AdHoc     *jobs.AdHoc
	Events    record.EventRecorder
	Log       *slog.Logger
	Metrics   *metrics.Metrics

	Namespace     string
	Storage       bus.Storage
	ClaimTTL      time.Duration
	ProbeInterval time.Duration
	// MachineAddressTimeout is how long a Machine may have no address before that is reported.
	MachineAddressTimeout time.Duration
}

// reconciler lasts for one term of leadership.
type reconciler struct {
	Options
	since time.Time
	stale cache.Signal

	hosts     *cache.Cache[*v1alpha1.WindowsHost]
	pools     *cache.Cache[*v1alpha1.WindowsPool]
	nodes     *cache.Cache[*corev1.Node]
	leases    *cache.Cache[*coordinationv1.Lease]
	secrets   *cache.Cache[*corev1.Secret]
	instances *cache.Cache[*corev1.ConfigMap]
	pods      *nodepods.Cache
	testPods  *testpod.Manager
	// awaited holds the nodes whose Leases a task waits on. Other renewals start no round.
	awaited atomic.Pointer[map[string]bool]
	// lastView is that of the last round. It is set before any status that relies on it is written.
	lastView atomic.Pointer[revisions.View]

	cluster   *cluster.Tracker
	sources   []source.Source
	revisions *revisions.Store
	writer    *writer
	memory    *jobs.Memory
	queue     *jobs.Queue
	prober    *prober.Prober
	lastErrs  string
}

// Lead runs rounds until ctx ends.
func Lead(ctx context.Context, o Options) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer o.Metrics.StepDown()

	r := &reconciler{Options: o, stale: cache.NewSignal(), memory: jobs.NewMemory(o.ClaimTTL, &o.AdHoc.Versions)}
	o.AdHoc.Versions.Notify(r.stale.Notify)
	if err := r.watch(ctx); err != nil {
		return err
	}
	r.since = time.Now()
	r.pods = nodepods.NewCache(o.Client, r.stale.Notify)
	r.testPods = testpod.Start(ctx, o.Client, o.Log, r.stale.Notify)
	r.sources = r.newSources(ctx)
	r.revisions = &revisions.Store{Namespace: o.Namespace, Secrets: r.secrets}
	r.queue = jobs.NewQueue(o.JetStream, o.Storage, o.Log)
	r.prober = &prober.Prober{Jobs: o.AdHoc, Interval: o.ProbeInterval, WantProbe: r.memory.WantProbe, Stale: r.stale}
	defer func() {
		cancel()
		r.prober.Wait()
	}()

	r.writer = newWriter(r.stale.Notify)
	background.Go(func() { r.writer.run(ctx) })
	r.queue.Prepare(ctx)
	wake := r.round(ctx)
	claims, err := r.serve(ctx)
	if err != nil {
		return err
	}
	background.Go(func() {
		r.queue.Run(ctx, func(ctx context.Context) (func(), error) { return claims.Listen(ctx, o.JetStream, r.stale.Notify) })
	})
	for r.stale.Wait(ctx, time.Until(wake)) {
		wake = r.round(ctx)
	}
	return nil
}

// serve answers the workers and csr-approver until ctx ends. A first round must have run.
func (r *reconciler) serve(ctx context.Context) (*jobs.ClaimServer, error) {
	conn := r.JetStream.Conn()
	claims := &jobs.ClaimServer{
		Conn: conn, Client: r.Client, Namespace: r.Namespace, Hosts: r.hosts, Nodes: r.nodes, Memory: r.memory, View: r.lastView.Load, Log: r.Log,
		JoinTokens: &jointoken.Issuer{Client: r.Client, Namespace: r.Namespace, Secrets: r.secrets},
	}
	authorizer := &csrpolicy.Authorizer{
		Client: r.Client, Hosts: r.hosts, Nodes: r.nodes, WantProbe: r.memory.WantProbe,
		Cluster: func() plan.Cluster { return r.lastView.Load().Cluster },
	}
	return claims, errors.Join(claims.Serve(ctx), bus.Serve(ctx, conn, bus.Authorize, bus.Leader, authorizer.Authorize))
}

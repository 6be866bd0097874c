// Package controller runs the leader's rounds: gather, decide, record, publish.
//
// A round judges the whole fleet and then every host, from memory, and writes only what differs.
// Rounds never overlap and each sees the writes of the last, so no two hosts can take one name or one slot.
package controller

import (
	"context"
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
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/source"
	"github.com/casement-project/casement/services/watcher/internal/source/machineapi"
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

	hosts   *cache.Cache[*v1alpha1.WindowsHost]
	pools   *cache.Cache[*v1alpha1.WindowsPool]
	nodes   *cache.Cache[*corev1.Node]
	leases  *cache.Cache[*coordinationv1.Lease]
	secrets *cache.Cache[*corev1.Secret]
	pods    *nodepods.Cache
	// awaited holds the nodes whose Leases a task waits on. Other renewals start no round.
	awaited atomic.Pointer[map[string]bool]

	cluster  *cluster.Tracker
	entries  *source.ConfigMap
	direct   *source.Direct
	machines *machineapi.Source
	planner  *planner
	memory   *jobs.Memory
	claims   *jobs.ClaimServer
	queue    *jobs.Queue
	checks   *checks
	lastErrs string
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
	r.direct = &source.Direct{Client: o.Client, Hosts: r.hosts}
	r.machines = machineapi.NewSource(ctx, machineapi.Options{
		Client: o.Client, Hosts: r.hosts, Events: o.Events, Stale: r.stale, AddressTimeout: o.MachineAddressTimeout,
	})
	r.planner = &planner{namespace: o.Namespace, secrets: r.secrets}
	r.queue = jobs.NewQueue(o.JetStream, o.Storage, o.Log)
	r.checks = newChecks(o, r.memory, r.stale, &background)
	r.claims = &jobs.ClaimServer{
		Conn: o.JetStream.Conn(), Client: o.Client, Hosts: r.hosts, Nodes: r.nodes, Memory: r.memory, Log: o.Log,
		Tokens: &jobs.Tokens{Client: o.Client, Namespace: o.Namespace, Secrets: r.secrets},
	}

	r.queue.Prepare(ctx)
	wake := r.round(ctx)
	if err := r.claims.Open(ctx); err != nil {
		return err
	}
	background.Go(func() {
		r.queue.Run(ctx, func(ctx context.Context) (func(), error) { return r.claims.Listen(ctx, o.JetStream, r.stale.Notify) })
	})
	for r.stale.Wait(ctx, time.Until(wake)) {
		wake = r.round(ctx)
	}
	return nil
}

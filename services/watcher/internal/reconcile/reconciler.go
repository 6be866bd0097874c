// Package reconcile runs the leader's rounds: gather, decide, record, publish.
//
// A round judges the whole fleet and then every host, from memory, and writes only what differs.
// Rounds never overlap and each sees the writes of the last, so no two hosts can take one name or one slot.
package reconcile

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
	"github.com/casement-project/casement/services/watcher/internal/cluster"
	"github.com/casement-project/casement/services/watcher/internal/dispatch"
	"github.com/casement-project/casement/services/watcher/internal/machines"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/mirror"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// Options are what a leader works with.
type Options struct {
	Client    client.WithWatch
	JetStream jetstream.JetStream
	Cluster   *cluster.Reader
	Errands   *dispatch.Errands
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
	stale mirror.Signal

	hosts   *mirror.Mirror[*v1alpha1.WindowsHost]
	pools   *mirror.Mirror[*v1alpha1.WindowsPool]
	nodes   *mirror.Mirror[*corev1.Node]
	leases  *mirror.Mirror[*coordinationv1.Lease]
	secrets *mirror.Mirror[*corev1.Secret]
	pods    *nodepods.Cache
	// awaited holds the nodes whose Leases a task waits on. Other renewals start no round.
	awaited atomic.Pointer[map[string]bool]

	cluster  *cluster.Tracker
	entries  *source.ConfigMap
	direct   *source.Direct
	machines *machines.Source
	planner  *planner
	memory   *dispatch.Memory
	desk     *dispatch.Desk
	queue    *dispatch.Queue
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

	r := &reconciler{Options: o, stale: mirror.NewSignal(), memory: dispatch.NewMemory(o.ClaimTTL, &o.Errands.Versions)}
	o.Errands.Versions.Notify(r.stale.Raise)
	if err := r.watch(ctx); err != nil {
		return err
	}
	r.since = time.Now()
	r.pods = nodepods.NewCache(o.Client, r.stale.Raise)
	r.direct = &source.Direct{Client: o.Client, Hosts: r.hosts}
	r.machines = machines.NewSource(ctx, machines.Options{
		Client: o.Client, Hosts: r.hosts, Events: o.Events, Stale: r.stale, AddressTimeout: o.MachineAddressTimeout,
	})
	r.planner = &planner{namespace: o.Namespace, secrets: r.secrets}
	r.queue = dispatch.NewQueue(o.JetStream, o.Storage, o.Log)
	r.checks = newChecks(o, r.memory, r.stale, &background)
	r.desk = &dispatch.Desk{
		Conn: o.JetStream.Conn(), Client: o.Client, Hosts: r.hosts, Nodes: r.nodes, Memory: r.memory, Log: o.Log,
		Tokens: &dispatch.Tokens{Client: o.Client, Namespace: o.Namespace, Secrets: r.secrets},
	}

	r.queue.Prepare(ctx)
	wake := r.round(ctx)
	if err := r.desk.Open(ctx); err != nil {
		return err
	}
	background.Go(func() {
		r.queue.Run(ctx, func(ctx context.Context) (func(), error) { return r.desk.Listen(ctx, o.JetStream, r.stale.Raise) })
	})
	for r.stale.Wait(ctx, time.Until(wake)) {
		wake = r.round(ctx)
	}
	return nil
}

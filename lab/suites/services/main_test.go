// Package services tests single services against a real API server and NATS,
// each under its own account, with a stand-in for the watcher.
package services

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/internal/natsd"
	"github.com/casement-project/casement/lab"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const patience = 2 * time.Minute

// shared is a lab with Casement's CRDs and accounts, but none of its services.
var shared *lab.Lab

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	if err := runWithLab(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithLab(m *testing.M) (err error) {
	ctx := context.Background()
	// These tests' Nodes have no kubelet, and must stay as the tests set them.
	if shared, err = lab.Start(ctx, lab.Options{Bare: true, NodeGracePeriod: time.Hour}); err != nil {
		return err
	}
	defer shared.Stop()
	err = errors.Join(
		install.CRDs(ctx, shared.Client),
		install.JoinAccount(ctx, shared.Client, lab.Namespace),
		install.Account(ctx, shared.Client, lab.Namespace, string(bus.Drainer)),
		install.Account(ctx, shared.Client, lab.Namespace, string(bus.Approver)),
	)
	if err == nil {
		m.Run()
	}
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, lab.Wait(ctx, func() error {
		if !holds() {
			return errors.New("waiting for " + what)
		}
		return nil
	}))
}

// journal is a list that goroutines add to while a test reads it.
type journal[T any] struct {
	mu    sync.Mutex
	items []T
}

func (j *journal[T]) add(item T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, item)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.items)
}

// rig is one test's NATS server, and the watcher's side of it.
type rig struct {
	t       *testing.T
	url     string
	log     *slog.Logger
	watcher *nats.Conn
	js      jetstream.JetStream
	events  journal[*casementv1.Event]
}

func newRig(t *testing.T) *rig {
	options, err := natsd.Options(t.TempDir(), map[bus.User]string{bus.Watcher: "test", bus.Drainer: "test", bus.Approver: "test"})
	check(t, err)
	server, err := natsd.Start(options)
	check(t, err)
	t.Cleanup(server.Shutdown)
	r := &rig{t: t, url: server.ClientURL(), log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	r.watcher = r.connect(bus.Watcher)
	r.js, err = jetstream.New(r.watcher)
	check(t, err)
	check(t, bus.CreateStreams(t.Context(), r.js, bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}))
	check(t, bus.CreateQueue(t.Context(), r.js, bus.Drainer))
	consumer, err := r.js.OrderedConsumer(t.Context(), bus.EventsStream, jetstream.OrderedConsumerConfig{})
	check(t, err)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		if event := new(casementv1.Event); proto.Unmarshal(msg.Data(), event) == nil {
			r.events.add(event)
		}
	})
	check(t, err)
	t.Cleanup(consuming.Stop)
	return r
}

func (r *rig) connect(user bus.User) *nats.Conn {
	nc, err := bus.Options{URL: r.url}.Connect(user, slog.New(slog.DiscardHandler), nats.UserInfo(string(user), "test"))
	check(r.t, err)
	r.t.Cleanup(nc.Close)
	return nc
}

func (r *rig) account(user bus.User) *rest.Config {
	config, err := shared.Cluster.AsServiceAccount(r.t.Context(), lab.Namespace, install.AccountName(string(user)))
	check(r.t, err)
	return config
}

// start runs a service until the test ends, and expects it to stop without an error.
func (r *rig) start(run func(context.Context) error) {
	stopped := make(chan error, 1)
	go func() { stopped <- run(r.t.Context()) }()
	r.t.Cleanup(func() {
		if err := <-stopped; err != nil {
			r.t.Errorf("the service stopped with: %v", err)
		}
	})
}

// metric sums the series of a counter or gauge that have all the given label values.
func metric(t *testing.T, from prometheus.Gatherer, name string, values ...string) (sum float64) {
	families, err := from.Gather()
	check(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matches := 0
			for _, label := range series.GetLabel() {
				if slices.Contains(values, label.GetValue()) {
					matches++
				}
			}
			if family.GetName() == name && matches == len(values) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
}

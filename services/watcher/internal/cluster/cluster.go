// Package cluster reads what hosts need to know about the cluster, and keeps it current.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// refreshInterval is for what cannot be watched, such as the API server's version.
const refreshInterval = 15 * time.Second

// Settings override what the cluster says.
type Settings struct {
	APIServer string
	DNS       []string
	Domain    string
	// MetadataURL replaces the metadata service that hosts on AWS and GCP ask for their names.
	MetadataURL string
	// OwnSecrets is as in plan.Cluster.
	OwnSecrets []string
}

// Reader reads the cluster once, with no cache.
type Reader struct {
	Client    client.WithWatch
	Discovery discovery.DiscoveryInterface
	Namespace string
	Settings  Settings
}

// Read fills a plan.Cluster.
func (r *Reader) Read(ctx context.Context) (plan.Cluster, error) {
	return r.read(ctx, new(memory))
}

func (r *Reader) read(ctx context.Context, last *memory) (plan.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var system corev1.Namespace
	if err := r.Client.Get(ctx, client.ObjectKey{Name: "kube-system"}, &system); err != nil {
		return plan.Cluster{}, fmt.Errorf("read the cluster's identity: %w", err)
	}
	version, err := r.serverVersion(ctx)
	if err != nil {
		return plan.Cluster{}, fmt.Errorf("read the API server's version: %w", err)
	}
	c := plan.Cluster{ID: string(system.UID), Version: version, OwnSecrets: r.Settings.OwnSecrets}
	if !last.openShift {
		if last.openShift, err = openshift.Detect(ctx, r.Discovery); err != nil {
			return plan.Cluster{}, err
		}
	}
	if last.openShift {
		err = r.readOpenShift(ctx, &c, last)
	} else {
		err = r.readKubernetes(ctx, &c)
	}
	return c, err
}

// Tracker holds the last good reading, so that an input that goes missing strips no host.
type Tracker struct {
	mu      sync.Mutex
	cluster plan.Cluster
	fault   reason.Finding
	good    bool
}

// Track returns after a first reading that names the cluster, and calls changed after each different one.
func (r *Reader) Track(ctx context.Context, log *slog.Logger, changed func()) (*Tracker, error) {
	t, stale := new(Tracker), cache.NewSignal()
	r.watchKubernetes(ctx, stale)
	watchOpenShift := sync.OnceFunc(func() { r.watchOpenShift(ctx, stale) })
	var last memory
	var lastErr string
	refresh := func() time.Duration {
		before, _ := t.Get()
		c, err := r.read(ctx, &last)
		if last.openShift {
			watchOpenShift()
		}
		if t.store(c, err) {
			logNews(log, before, c)
			changed()
		}
		if err == nil {
			lastErr = ""
			return refreshInterval
		}
		if err.Error() != lastErr && ctx.Err() == nil {
			log.Warn("cannot read the cluster's settings", "error", err)
		}
		lastErr = err.Error()
		return 2 * time.Second
	}
	pause := refresh()
	for c, _ := t.Get(); c.ID == ""; c, _ = t.Get() {
		if !stale.Wait(ctx, pause) {
			return nil, ctx.Err()
		}
		pause = refresh()
	}
	go func() {
		for stale.Wait(ctx, pause) {
			pause = refresh()
		}
	}()
	return t, nil
}

func logNews(log *slog.Logger, before, after plan.Cluster) {
	if len(after.Held) > 0 && !slices.Equal(before.Held, after.Held) {
		log.Warn("hosts keep the last good value of some cluster settings", "errors", after.Held)
	}
	if len(after.UnusedMirrors) > 0 && !slices.Equal(before.UnusedMirrors, after.UnusedMirrors) {
		log.Info("some image mirrors cannot apply to Windows nodes", "mirrors", after.UnusedMirrors)
	}
}

// Get returns a fault only while there has never been a whole reading.
func (t *Tracker) Get() (plan.Cluster, reason.Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cluster, t.fault
}

func (t *Tracker) store(c plan.Cluster, err error) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var fault reason.Finding
	if err != nil {
		if t.good || c.ID == "" {
			return false
		}
		fault = reason.ClusterInputMissing.Findingf("%v", err)
	}
	changed = fault != t.fault || !reflect.DeepEqual(c, t.cluster)
	t.cluster, t.fault, t.good = c, fault, err == nil
	return changed
}

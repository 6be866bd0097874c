package cluster

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// refreshInterval is for what cannot be watched, such as the API server's version.
const refreshInterval = 15 * time.Second

// Tracker holds the last good reading, so that an input that goes missing strips no host.
type Tracker struct {
	mu      sync.Mutex
	cluster plan.Cluster
	fault   reason.Finding
	good    bool
}

// Track returns after a first reading that names the cluster, and calls changed after each different one.
func (r *Reader) Track(ctx context.Context, log *slog.Logger, changed func()) (*Tracker, error) {
	t := new(Tracker)
	stale := cache.NewSignal()
	s := r.newSession()
	var watched Flavor
	var lastErr string
	refresh := func() time.Duration {
		before, _ := t.Get()
		c, err := s.read(ctx)
		if s.flavor != watched {
			watched = s.flavor
			for _, w := range watched.Watches() {
				err = errors.Join(err, s.watched.watch(ctx, w, stale.Notify))
			}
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
	t.cluster = c
	t.fault = fault
	t.good = err == nil
	return changed
}

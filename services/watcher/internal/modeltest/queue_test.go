package modeltest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/casement-project/casement/services/watcher/internal/controller"
)

// queue is the controller's. Unlike the real watcher it has no resync to fall back on, so a forgotten wake-up hangs the test.
type queue struct {
	w       *world
	ready   map[controller.Key]bool
	running map[controller.Key]bool
	timers  map[controller.Key]time.Time
}

func newQueue(w *world) *queue {
	return &queue{w: w, ready: map[controller.Key]bool{}, running: map[controller.Key]bool{}, timers: map[controller.Key]time.Time{}}
}

func (q *queue) Add(key controller.Key) { q.ready[key] = true }

// AddAfter keeps only the earliest time for a key, as client-go's queue does.
func (q *queue) AddAfter(key controller.Key, d time.Duration) {
	if d <= 0 {
		q.Add(key)
	} else if at, set := q.timers[key]; !set || q.w.now.Add(d).Before(at) {
		q.timers[key] = q.w.now.Add(d)
	}
}

func (q *queue) fireTimers() {
	for key, at := range q.timers {
		if !at.After(q.w.now) {
			delete(q.timers, key)
			q.Add(key)
		}
	}
}

// nextWake is how long the watcher may sleep, at most limit.
func (q *queue) nextWake(limit time.Duration) time.Duration {
	if len(q.ready) > 0 {
		return 0
	}
	for _, at := range q.timers {
		limit = min(limit, at.Sub(q.w.now))
	}
	return limit
}

// runOne works on a key that the seed picks, and reports whether there was one.
func (q *queue) runOne() bool {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(q.ready)), func(key controller.Key) bool { return q.running[key] })
	if len(keys) == 0 {
		return false
	}
	slices.SortFunc(keys, func(a, b controller.Key) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	key := keys[q.w.rand.IntN(len(keys))]
	delete(q.ready, key)
	q.running[key] = true
	q.w.reconciles[key.Kind]++
	q.w.controller.Reconcile(q.w.t.Context(), key)
	delete(q.running, key)
	return true
}

// maxReconciles is far more than any one tick needs.
const maxReconciles = 20000

func (q *queue) drain() {
	for i := 0; q.runOne(); i++ {
		if i == maxReconciles {
			q.w.fatalf("the watcher never comes to rest: %v", q.ready)
		}
	}
}

// runOtherWork is what the watcher does while one of its writes is under way.
func (w *world) runOtherWork() {
	for range 8 {
		w.queue.runOne()
	}
}

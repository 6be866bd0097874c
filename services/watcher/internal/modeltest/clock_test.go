package modeltest

import (
	"hash/maphash"
	"time"

	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// clock decides when the watcher runs: when something that it watches has changed, or at a time that it asked for.
// Unlike the real watcher it has no periodic round to fall back on, so a wake-up that the code forgets hangs the test.
type clock struct {
	// wake is the earliest time that the last round asked for; zero for never.
	wake time.Time
	// seen digests what the last round was decided from.
	seen uint64
	// heartbeats holds, by node, the last renewal of its Lease that woke the watcher.
	heartbeats map[string]time.Time
	lastWrite  time.Time
}

// tick lets some time pass, in which the workers and the machines each get a turn, and the watcher if it has cause.
func (w *world) tick(d time.Duration) {
	w.now = w.now.Add(d)
	w.runWorkers()
	w.runCluster()
	w.runWatcher()
}

func (w *world) runCluster() {
	for _, m := range w.machines {
		w.runMachine(m)
	}
	w.runTestPods()
	w.runScheduler()
}

func (w *world) runWatcher() {
	w.noteHeartbeats()
	digest := w.digest()
	if digest == w.seen && (w.wake.IsZero() || w.now.Before(w.wake)) {
		return
	}
	w.seen = digest
	w.round()
}

func (w *world) wakeAt(t time.Time) {
	if t.After(w.now) && (w.wake.IsZero() || t.Before(w.wake)) {
		w.wake = t
	}
}

// noteHeartbeats lets a task hear the first renewal after each write. Were all heard, they would hide a forgotten wake-up.
func (w *world) noteHeartbeats() {
	for _, h := range w.hosts {
		if name := h.Status.NodeName; h.Status.Task != nil && !w.heartbeats[name].After(w.lastWrite) {
			w.heartbeats[name] = w.leases[name]
		}
	}
}

var digestSeed = maphash.MakeSeed()

// mix is summed, so that the order of a map does not matter.
func mix[A, B, C comparable](a A, b B, c C) uint64 {
	return maphash.Comparable(digestSeed, struct {
		a A
		b B
		c C
	}{a, b, c})
}

func mixAll[V comparable](owner string, all map[string]V) (sum uint64) {
	for key, value := range all {
		sum += mix(owner, key, value)
	}
	return sum
}

// digest covers all that the watcher is told of. Objects count by address, and by the fields that are edited in place.
func (w *world) digest() uint64 {
	sum := mix(w.listUID, w.leadingSince, w.view.Cluster.WMCO) + mixAll("entries", w.data) + mixAll("heartbeats", w.heartbeats)
	for name, h := range w.hosts {
		work := w.work(h)
		sum += mix(h, h.Status.Sequence, len(h.Spec.Labels)) + mix(name, work.Outcome, work.ProbeWanted) + mixAll(name, h.Annotations)
	}
	for _, n := range w.nodes {
		ready := nodes.ReadyCondition(n)
		sum += mix(n, n.Spec.Unschedulable, mix(ready.Status, ready.LastHeartbeatTime, "")) + mixAll("node "+n.Name, n.Annotations)
	}
	for name := range w.watchedPods {
		sum += mix("pods", name, w.pods[name])
	}
	for name, target := range w.view.Pools {
		sum += mix(name, target, target.Pool) + mixAll("pool "+name, target.Pool.Annotations)
	}
	for _, m := range w.machines {
		sum += mix(m, m.cloud, m.hadNode)
	}
	return sum + w.digestTestPods()
}

// until runs the world for up to two hours of its time.
func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	for start := w.now; !done(); {
		if w.now.Sub(start) > 2*time.Hour {
			w.fatalf("never came: %s", what)
		}
		w.step()
	}
}

// step is a short tick while things are happening. Otherwise it is a long one, which ends early at a wake-up.
func (w *world) step() {
	before := w.writes
	w.tick(300 * time.Millisecond)
	if w.writes != before {
		return
	}
	d := 15 * time.Second
	if !w.wake.IsZero() {
		d = min(d, w.wake.Sub(w.now))
	}
	w.tick(d)
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.step()
	}
}

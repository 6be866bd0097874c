package modeltest

import "time"

// tick lets some time pass, in which the workers and the machines each get a turn, and the watcher if it has cause.
func (w *world) tick(d time.Duration) {
	w.now = w.now.Add(d)
	w.runWorkers()
	w.webhooks.send()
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
	w.tick(w.queue.nextWake(15 * time.Second))
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.step()
	}
}

package jobs

import (
	"sync"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
)

const (
	// mismatchPatience lets a replica of the right version take the job before a mismatch is shown, as in a rolling update.
	mismatchPatience = 5 * time.Second
	// mismatchMemory outlasts the pause between two probes of a host that no worker takes.
	mismatchMemory = time.Minute
)

// Versions refuses work to workers of another protocol, and remembers the queues that only such workers serve.
// The zero value is ready for use.
type Versions struct {
	mu         sync.Mutex
	mismatches map[bus.User]mismatch
	changed    func()
}

// mismatch is a run of refused claims that no good one has ended.
type mismatch struct {
	finding     reason.Finding
	first, last time.Time
}

func (m mismatch) current(now time.Time) bool { return now.Sub(m.last) < mismatchMemory }

func (m mismatch) shown(now time.Time) bool {
	return m.current(now) && m.last.Sub(m.first) >= mismatchPatience
}

// Notify has changed called when a claim changes what Fault returns.
func (v *Versions) Notify(changed func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changed = changed
}

// Fault says why a queue's workers get no work.
func (v *Versions) Fault(worker bus.User, now time.Time) reason.Finding {
	v.mu.Lock()
	defer v.mu.Unlock()
	if m := v.mismatches[worker]; m.shown(now) {
		return m.finding
	}
	return reason.Finding{}
}

// check returns a finding for a worker that may have no work. Answer it with an error and not a refusal,
// so that it puts the job back for a replica of the right version.
func (v *Versions) check(worker bus.User, protocol uint32, now time.Time) reason.Finding {
	v.mu.Lock()
	defer v.mu.Unlock()
	before := v.mismatches[worker]
	if protocol == bus.Protocol {
		delete(v.mismatches, worker)
	} else {
		v.note(worker, protocol, now)
	}
	after := v.mismatches[worker]
	if before.shown(now) != after.shown(now) && v.changed != nil {
		v.changed()
	}
	return after.finding
}

func (v *Versions) note(worker bus.User, protocol uint32, now time.Time) {
	m := v.mismatches[worker]
	if !m.current(now) {
		m.first = now
	}
	m.last = now
	who := "the drainer"
	if site, ok := worker.Site(); ok {
		who = "the configurator of site " + site
	}
	age := "older"
	if protocol > bus.Protocol {
		age = "newer"
	}
	m.finding = reason.WorkerVersionMismatch.Findingf("%s is %s than the watcher and gets no work (protocol %d, not %d)",
		who, age, protocol, bus.Protocol)
	if v.mismatches == nil {
		v.mismatches = map[bus.User]mismatch{}
	}
	v.mismatches[worker] = m
}

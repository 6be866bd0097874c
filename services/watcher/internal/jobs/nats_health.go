package jobs

import (
	"sync"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
)

const (
	// outagePatience lets NATS restart, or elect a leader, before every waiting host's status is written to say so.
	outagePatience = 5 * time.Second
	// unstoredMemory is how long one outcome that was not stored is taken to mean that none can be.
	unstoredMemory = 15 * time.Minute
)

// NATSHealth is what the leader has found wrong with NATS. The zero value is ready for use.
type NATSHealth struct {
	mu      sync.Mutex
	changed func()
	// failingSince is the start of a run of failures to fill the queue, and fault is set once that has lasted.
	failingSince time.Time
	fault        reason.Finding
	unstoredAt   time.Time
}

// Notify has changed called whenever Fault would return something new.
func (n *NATSHealth) Notify(changed func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.changed = changed
}

// Fault says why no job can be queued.
func (n *NATSHealth) Fault() reason.Finding {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.fault
}

// DropsEvents reports whether workers have lately had to hand outcomes over directly, and none has been stored since.
func (n *NATSHealth) DropsEvents(now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return now.Sub(n.unstoredAt) < unstoredMemory
}

func (n *NATSHealth) queueFailed(cause error, now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.failingSince.IsZero() {
		n.failingSince = now
	}
	if now.Sub(n.failingSince) >= outagePatience {
		n.show(reason.NATSUnavailable.Findingf("the watcher cannot queue jobs: %s", text.Line(cause.Error(), 500)))
	}
}

func (n *NATSHealth) queueFilled() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failingSince = time.Time{}
	n.show(reason.Finding{})
}

func (n *NATSHealth) show(fault reason.Finding) {
	if n.fault == fault {
		return
	}
	n.fault = fault
	if n.changed != nil {
		n.changed()
	}
}

// outcomeNotStored reports whether that is news.
func (n *NATSHealth) outcomeNotStored(now time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	news := now.Sub(n.unstoredAt) >= unstoredMemory
	n.unstoredAt = now
	return news
}

func (n *NATSHealth) outcomeStored() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unstoredAt = time.Time{}
}

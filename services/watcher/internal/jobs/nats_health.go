package jobs

import (
	"sync"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
)

// outagePatience lets NATS restart, or elect a leader, before every waiting host's status is written to say so.
// After an outage it lets the workers connect again before they are blamed for the jobs that waited.
const outagePatience = 5 * time.Second

// NATSHealth is what the leader has found wrong with NATS. The zero value is ready for use.
type NATSHealth struct {
	mu      sync.Mutex
	changed func()
	// failingSince is the start of a run of failures to fill the queue, and fault is set once that has lasted.
	failingSince time.Time
	failedAt     time.Time
	fault        reason.Finding
	dropsEvents  bool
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

// DropsEvents reports whether a worker has had to hand an outcome over directly, and NATS has neither stored one nor restarted since.
func (n *NATSHealth) DropsEvents() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dropsEvents
}

func (n *NATSHealth) queueFailed(cause error, now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failedAt = now
	if n.failingSince.IsZero() {
		n.failingSince = now
	}
	if now.Sub(n.failingSince) >= outagePatience {
		n.show(reason.NATSUnavailable.Findingf("the watcher cannot queue jobs: %s", text.Line(cause.Error(), 500)))
	}
}

func (n *NATSHealth) queueFilled(now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failingSince = time.Time{}
	if now.Sub(n.failedAt) >= outagePatience {
		n.show(reason.Finding{})
	}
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

// setDropsEvents reports whether that is news.
func (n *NATSHealth) setDropsEvents(drops bool) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	news := n.dropsEvents != drops
	n.dropsEvents = drops
	return news
}

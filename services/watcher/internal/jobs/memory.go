package jobs

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
)

// Memory is what a leader knows of its workers that no status records. Losing it costs time and nothing else.
type Memory struct {
	// NATS is shown on each host that waits for a job.
	NATS *NATSHealth

	ttl      time.Duration
	versions *Versions

	mu    sync.Mutex
	hosts map[types.UID]*hostMemory
}

type hostMemory struct {
	hostview.Work
	// sequence is the highest seen in the host's status.
	sequence int64
	// operation is the one that heard, Outcome and Blocked are about.
	operation string
	heard     time.Time
	// tooLarge says why the unclaimed operation tooLargeOperation cannot be handed out.
	tooLarge          reason.Finding
	tooLargeOperation string
}

// NewMemory returns an empty memory. ttl is how long a worker goes on without renewing its claim.
func NewMemory(ttl time.Duration, versions *Versions) *Memory {
	return &Memory{NATS: new(NATSHealth), ttl: ttl, versions: versions, hosts: map[types.UID]*hostMemory{}}
}

func (m *Memory) with(h *v1alpha1.WindowsHost, f func(*hostMemory)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.hosts[h.UID]
	if r == nil {
		r = new(hostMemory)
		m.hosts[h.UID] = r
	}
	f(r)
}

// about turns to the host's claimed operation.
func (r *hostMemory) about(h *v1alpha1.WindowsHost) {
	if id := h.Status.Operation.ID; r.operation != id {
		r.operation = id
		r.heard = time.Now()
		r.Outcome = nil
		r.Blocked = ""
	}
}

func (m *Memory) heardFrom(h *v1alpha1.WindowsHost) {
	m.with(h, func(r *hostMemory) {
		r.about(h)
		r.heard = time.Now()
	})
}

// Recall returns what is known of the host's work, and when its claim will count as quiet (zero if it has none).
func (m *Memory) Recall(h *v1alpha1.WindowsHost, now time.Time) (work hostview.Work, quietAt time.Time) {
	m.with(h, func(r *hostMemory) {
		// Sequence numbers only rise, so this status is a restored one.
		if h.Status.Sequence < r.sequence {
			r.Contacted = false
			r.ProbeWanted = true
		}
		r.sequence = h.Status.Sequence
		work = hostview.Work{Contacted: r.Contacted, ProbeWanted: r.ProbeWanted}
		op := h.Status.Operation
		if op != nil && op.ClaimedAt == nil && op.ID == r.tooLargeOperation {
			work.WorkerFault = r.tooLarge
		}
		if op != nil && op.ClaimedAt != nil {
			r.about(h)
			// By then the worker has stopped by itself.
			quietAt = r.heard.Add(m.ttl + m.ttl/4)
			work.Outcome = r.Outcome
			work.Blocked = r.Blocked
			work.BlockedSince = r.BlockedSince
			work.Quiet = !now.Before(quietAt)
		}
	})
	work.WorkerFault = cmp.Or(m.workerFault(h, now), work.WorkerFault)
	return work, quietAt
}

// workerFault is about NATS or the worker that the host waits for, or else its site's worker.
func (m *Memory) workerFault(h *v1alpha1.WindowsHost, now time.Time) reason.Finding {
	switch op := h.Status.Operation; {
	case op == nil:
		return m.versions.Fault(bus.Configurator(h.SiteName()), now)
	case op.ClaimedAt == nil:
		return cmp.Or(m.NATS.Fault(), m.versions.Fault(WorkerFor(h), now))
	}
	return reason.Finding{}
}

// noteTooLarge remembers why the host's operation cannot be handed out, and reports whether that is news.
func (m *Memory) noteTooLarge(h *v1alpha1.WindowsHost, why reason.Finding) (news bool) {
	m.with(h, func(r *hostMemory) {
		news = r.tooLargeOperation != h.Status.Operation.ID || r.tooLarge != why
		r.tooLargeOperation, r.tooLarge = h.Status.Operation.ID, why
	})
	return news
}

// Recorded notes a decision that is now in the host's status.
func (m *Memory) Recorded(h *v1alpha1.WindowsHost, d lifecycle.Decision) {
	m.with(h, func(r *hostMemory) {
		r.Contacted = r.Contacted || d.Contacted
		r.ProbeWanted = d.ProbeLater || r.ProbeWanted && !d.Contacted && !d.Probed
	})
}

// WantProbe has the host probed, on the record, when it is next free.
func (m *Memory) WantProbe(h *v1alpha1.WindowsHost) {
	m.with(h, func(r *hostMemory) { r.ProbeWanted = true })
}

// Keep forgets every other host.
func (m *Memory) Keep(hosts map[string]*v1alpha1.WindowsHost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.hosts) <= len(hosts) {
		return
	}
	kept := make(map[types.UID]*hostMemory, len(hosts))
	for _, h := range hosts {
		if r := m.hosts[h.UID]; r != nil {
			kept[h.UID] = r
		}
	}
	m.hosts = kept
}

// hear takes an event only from the worker that holds the host's current claim, and reports whether it was news.
func (m *Memory) hear(h *v1alpha1.WindowsHost, from bus.User, e *casementv1.Event) (news bool) {
	if h == nil || h.Status.Operation == nil || h.Status.Operation.Worker != string(from) {
		return false
	}
	current := func(operation string, sequence uint64) bool {
		return operation == h.Status.Operation.ID && sequence == uint64(h.Status.Sequence)
	}
	m.with(h, func(r *hostMemory) {
		if o := e.GetOutcome(); o != nil && current(o.GetOperation(), o.GetSequence()) {
			r.about(h)
			if news = r.Outcome == nil; news {
				r.Outcome = o
			}
		}
		if p := e.GetProgress(); p != nil && current(p.GetOperation(), p.GetSequence()) {
			r.about(h)
			blocked := ""
			if p.GetUnit() == bus.UnitBlocked {
				blocked = text.Line(e.GetSummary(), 500)
			}
			if news = blocked != r.Blocked; news {
				r.Blocked = blocked
				r.BlockedSince = time.Now()
			}
		}
	})
	return news
}

package modeltest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostfacts"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/jointoken"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// claim is work that has been handed out and not done yet.
type claim struct {
	host, node string
	operation  v1alpha1.Operation
	sequence   uint64
	assignment *casementv1.HostAssignment
}

type event struct {
	host    string
	outcome *casementv1.Outcome
}

func (w *world) runWorkers() {
	w.claims = slices.DeleteFunc(w.claims, func(c *claim) bool {
		if w.unlucky() {
			return w.rand.IntN(2) == 0 // The worker dies, or is slow.
		}
		w.carryOut(c)
		return true
	})
	w.deliver()
	for _, h := range w.sortedHosts() {
		if op := h.Status.Operation; w.mayClaim(h) && !w.unlucky() {
			w.claim(h)
		} else if op == nil && !w.wmcoRuns() && h.Status.Task == nil && h.Status.HostID != "" && w.rand.IntN(10) == 0 {
			check := w.configure(v1alpha1.VerbProbe, jobs.Reach(h, &w.pool().Spec, cluster.ID))
			w.work(h).ProbeWanted = w.work(h).ProbeWanted || h.Status.Retry == nil && hostfacts.News(&h.Status, check)
		}
	}
}

func (w *world) mayClaim(h *v1alpha1.WindowsHost) bool {
	op := h.Status.Operation
	return op != nil && op.ClaimedAt == nil && w.memory.queued[h.Name] == op.ID && jobs.MayClaim(op, w.nodes[h.Status.NodeName])
}

func (w *world) claim(h *v1alpha1.WindowsHost) {
	// The write that cancels a frozen host's operation may have failed. The claim is refused until it is made.
	if w.flaky > 0 && pools.Of(w.controller.View().Pools, h) == nil {
		return
	}
	h.Status.Sequence++
	h.Status.Operation.ClaimedAt = new(metav1.NewTime(w.now.Truncate(time.Second)))
	w.writes++
	w.lastWrite = w.now
	c := &claim{host: h.Name, node: h.Status.NodeName, operation: *h.Status.Operation, sequence: uint64(h.Status.Sequence)}
	if c.operation.Verb == v1alpha1.VerbRemove && !nodes.Ready(w.nodes[c.node]) {
		delete(w.pods, c.node) // The pods of a dead node are taken for ended.
	}
	if c.operation.Verb != v1alpha1.VerbDrain {
		var err error
		if c.assignment, err = jobs.HostAssignment(w.controller.View(), h); err != nil {
			w.fatalf("no assignment for %s: %v", h.Name, err)
		}
		c.assignment.Request.Sequence = c.sequence
		if jointoken.Needed(h) {
			c.assignment.Request.JoinToken, h.Status.Join = "token", &v1alpha1.JoinCredential{Secret: w.id(), ID: w.id()}
		}
	}
	w.claims = append(w.claims, c)
}

func (w *world) carryOut(c *claim) {
	// A worker whose claim is gone stops.
	if h := w.hosts[c.host]; h == nil || h.Status.Operation == nil || h.Status.Operation.ID != c.operation.ID {
		return
	}
	o := new(casementv1.Outcome)
	switch n := w.nodes[c.node]; {
	case c.assignment != nil:
		o = w.configure(c.operation.Verb, c.assignment)
	case n != nil && !n.Spec.Unschedulable:
		o.Failure = failure(reason.DrainFailed)
	case n != nil && w.pinned[c.node]:
		o.Failure = failure(reason.DrainBlocked)
	default:
		delete(w.pods, c.node)
	}
	o.Operation, o.Sequence = c.operation.ID, c.sequence
	w.events = append(w.events, event{c.host, o})
}

// deliver hands the lifecycle whatever comes, stale or not, to show that it checks for itself.
func (w *world) deliver() {
	w.rand.Shuffle(len(w.events), func(i, j int) { w.events[i], w.events[j] = w.events[j], w.events[i] })
	w.events = slices.DeleteFunc(w.events, func(e event) bool {
		if w.unlucky() {
			return w.rand.IntN(2) == 0 // Lost, or late.
		}
		if h := w.hosts[e.host]; h != nil {
			w.work(h).Outcome = e.outcome
		}
		return !w.unlucky() // It may come again.
	})
}

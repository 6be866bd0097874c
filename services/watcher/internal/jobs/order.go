package jobs

import (
	"cmp"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// NATS hands jobs out in the order in which they came, so the way to let one go first is to withdraw the others and publish them again.
// To keep that cheap, a job is held back while this many are in line before it.
const (
	lineForNormal = 256
	lineForLow    = 32
)

const (
	high   = casementv1.Priority_PRIORITY_HIGH
	normal = casementv1.Priority_PRIORITY_UNSPECIFIED
	low    = casementv1.Priority_PRIORITY_LOW
)

// jobOf returns the job for a host that has an operation.
func jobOf(h *v1alpha1.WindowsHost) job {
	op := h.Status.Operation
	return job{
		host: h.Name, operation: op.ID, verb: op.Verb, worker: WorkerFor(h),
		priority: priorityOf(&h.Status), created: op.CreatedAt.Unix(),
	}
}

// priorityOf puts first the tasks that cordon a node, and last the hosts that did not answer last time.
func priorityOf(s *v1alpha1.HostStatus) casementv1.Priority {
	switch {
	case s.Task != nil && (s.Task.Kind.Disruptive() || s.Task.Kind == v1alpha1.TaskRemove):
		return high
	case s.Retry == nil || s.Task != nil && s.Task.Step == v1alpha1.StepAwaitBoot: // A host that reboots is expected to be silent.
		return normal
	case s.Retry.Reason == reason.Unreachable, s.Retry.Reason == reason.ConnectionRefused, s.Retry.Reason == reason.DNSFailure,
		s.Retry.Reason == reason.JumpHostUnreachable:
		return low
	}
	return normal
}

// GoesLast reports whether a host did not answer last time, and has no task that cordons its node. h may be nil.
func GoesLast(h *v1alpha1.WindowsHost) bool { return h != nil && priorityOf(&h.Status) == low }

// fitsAt reports whether the job may be published behind so many others.
func (j job) fitsAt(place int) bool {
	return j.priority == high || j.priority == normal && place < lineForNormal || place < lineForLow
}

// arrange takes the jobs that stand in one worker's line and those that are not published.
// It returns which to withdraw and then to publish, best first, for the line to be in order of priority.
func arrange(line, unpublished []job) (withdraw, publish []job) {
	if len(unpublished) == 0 {
		return nil, nil
	}
	byPriority := func(a, b job) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.created, b.created))
	}
	best := slices.MinFunc(unpublished, byPriority)
	for _, j := range line {
		if j.priority < best.priority {
			withdraw = append(withdraw, j)
		}
	}
	place := len(line) - len(withdraw)
	if !best.fitsAt(place) {
		return nil, nil
	}
	candidates := slices.Concat(withdraw, unpublished)
	slices.SortFunc(candidates, byPriority)
	for _, j := range candidates {
		if !j.fitsAt(place + len(publish)) {
			break
		}
		publish = append(publish, j)
	}
	return withdraw, publish
}

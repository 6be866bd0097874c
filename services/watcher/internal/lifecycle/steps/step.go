// Package steps holds the steps that tasks are made of, one to a file.
// A step reads a view and returns a result. It changes nothing, and knows nothing of the steps around it.
package steps

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Step is one entry in a task's list.
type Step struct {
	// Name is stored in status.task.step. Steps of different tasks may share one.
	Name v1alpha1.Step
	// Activity is the host's message while nothing is in the way.
	Activity string
	// Untouched is true if the task may still be called off here, and the node given back unchecked.
	Untouched bool
	// Cordon reports whether the node must be cordoned. When it is nil the node is left as it is.
	Cordon func(*hostview.View) bool
	// Release lifts Casement's cordon and the joining taint.
	Release bool
	// Enter, if set, records what the step needs when the one before it is done.
	Enter func(*hostview.View, *v1alpha1.HostStatus)
	Run   func(*hostview.View) Result
}

// Outcome says where a task goes after a step has run.
type Outcome int

// The outcomes.
const (
	// Pending stays at the step.
	Pending Outcome = iota
	// Done goes on to the next step, or ends the task.
	Done
	// Repeat goes back to the first step of the group that the task's list marks as repeating.
	Repeat
	// Failed gives an untouched node back, or starts the task that follows this one's failure.
	// With no such task the failure is recorded, and the step stays.
	Failed
)

// Operation asks a worker to run a verb.
type Operation struct {
	Verb     v1alpha1.Verb
	Revision string
	// NeedsDrain is true for one that would end the node's pods.
	NeedsDrain bool
}

// Result is what a step wants. The zero value waits for something to change.
type Result struct {
	Outcome Outcome
	// Operations are wanted in this order. The first starts once no other is under way.
	Operations []Operation
	// Pause delays that start.
	Pause time.Duration
	// Cancel drops the operation that is under way, if that can be done safely.
	Cancel bool
	// Until is when time alone changes the result.
	Until time.Time
	// Finding is what is in the way, or why the step failed.
	Finding reason.Finding
	// Record, if set, updates the status.
	Record func(*v1alpha1.HostStatus)
	// Yield stops the decision here, so that the fleet pass sees the status before the next step runs.
	Yield bool
	// DeleteNode is a Node that must go. DeleteHost ends the WindowsHost.
	DeleteNode *corev1.Node
	DeleteHost bool
	// ConfirmNoNode has an uncached read confirm, before the host is deleted, that it has no Node.
	ConfirmNoNode bool
}

// recording adds to what the result records already.
func (r Result) recording(record func(*v1alpha1.HostStatus)) Result {
	earlier := r.Record
	r.Record = func(s *v1alpha1.HostStatus) {
		if earlier != nil {
			earlier(s)
		}
		record(s)
	}
	return r
}

func (r Result) noting(finding reason.Finding) Result {
	r.Finding = cmp.Or(r.Finding, finding)
	return r
}

// failing keeps the operations, for a task that stays at the step.
func (r Result) failing(cause reason.Finding) Result {
	r.Outcome = Failed
	r.Finding = cause
	return r
}

func done() Result   { return Result{Outcome: Done} }
func repeat() Result { return Result{Outcome: Repeat} }

func run(v *hostview.View, verb v1alpha1.Verb) Result {
	return Result{Operations: []Operation{{Verb: verb, Revision: v.Status.Task.Revision}}}
}

// await runs a verb, and is done when it has succeeded.
func await(v *hostview.View, verb v1alpha1.Verb) Result {
	if v.Succeeded == verb {
		return done()
	}
	return run(v, verb)
}

// poll probes again and again, with a pause in between.
func poll(v *hostview.View) Result {
	r := run(v, v1alpha1.VerbProbe)
	if v.Succeeded != "" {
		r.Pause = v.PollInterval()
	}
	return r
}

// onceContacted cordons only for a record that the host has confirmed. A restored one may be of a task that is long over.
func onceContacted(v *hostview.View) bool { return v.Contacted }

// healthDeadline leaves time to become healthy and then to soak.
func healthDeadline(v *hostview.View) *metav1.Time {
	return v.DeadlineIn(v.Spec.HealthTimeout() + v.Spec.MinReady())
}

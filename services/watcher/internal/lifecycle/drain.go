package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// isDrained reports whether the node is cordoned and empty now.
func (m *machine) isDrained() bool {
	return m.node == nil || m.node.Spec.Unschedulable && m.PodsKnown && len(m.Pods) == 0
}

// ensureDrained reports whether a step that needs an empty node may go on, and otherwise drains it again.
// Work that a worker has begun, or has just ended, cannot be called back.
func (m *machine) ensureDrained() bool {
	op := m.s.Operation
	draining := op != nil && op.Verb == v1alpha1.VerbDrain
	if m.done != "" && m.done != v1alpha1.VerbDrain && m.done != v1alpha1.VerbProbe || !m.canCancel() {
		return true
	}
	if m.isDrained() {
		if draining {
			m.cancel()
		}
		return true
	}
	if op != nil && op.NeedsDrain {
		m.cancel()
	}
	switch {
	case !m.node.Spec.Unschedulable && !m.wantsCordon():
		m.run(v1alpha1.VerbProbe, "") // The cordon waits until the host has confirmed the record.
	case !m.node.Spec.Unschedulable || !m.PodsKnown:
		m.cancel()
	default:
		m.drainAgain()
	}
	return false
}

func (m *machine) drainAgain() {
	if m.done == v1alpha1.VerbDrain {
		// The watch is behind the drainer, or pods keep coming.
		m.s.Retry = &v1alpha1.Retry{Verb: v1alpha1.VerbDrain, At: metav1.NewMicroTime(m.Now.Add(time.Second)), Inputs: m.inputs()}
	}
	if m.Blocked != "" && m.s.Operation != nil {
		m.note(reason.Finding{Code: reason.DrainBlocked, Message: m.Blocked})
	}
	m.run(v1alpha1.VerbDrain, "")
}

// wasDraining reports whether the step has spent its time so far on a drain.
func (m *machine) wasDraining() bool {
	op, retry := m.s.Operation, m.s.Retry
	return m.done == v1alpha1.VerbDrain || op != nil && op.Verb == v1alpha1.VerbDrain || retry != nil && retry.Verb == v1alpha1.VerbDrain
}

// awaitOnDrainedNode is await for a verb that would end the node's pods.
func (m *machine) awaitOnDrainedNode(verb v1alpha1.Verb) bool {
	done := m.await(verb)
	if op := m.s.Operation; op != nil && op.Verb == verb {
		op.NeedsDrain = true
	}
	return done
}

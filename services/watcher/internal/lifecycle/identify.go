package lifecycle

import (
	"cmp"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// How often a refused machine is looked at again.
const (
	refusedInterval   = 30 * time.Second
	duplicateInterval = 10 * time.Minute
)

// hostIDForm keeps an ID that a host reports fit for a label and a command line.
var hostIDForm = regexp.MustCompile(`^[a-zA-Z0-9]{8,63}$`)

// identify finds out which machine an entry names: Probe, Decide and, if it is refused, Wait.
func (m *machine) identify() bool {
	if m.host.Annotations[v1alpha1.AnnotationEntryError] != "" {
		m.cancel()
		return false
	}
	m.note(m.Verdict.Refusal)
	switch m.s.Task.Step {
	case v1alpha1.StepDecide:
		return m.decide()
	case v1alpha1.StepWait:
		interval := refusedInterval
		if code := m.Verdict.Refusal.Code; code == reason.Duplicate || code == reason.AwaitingMigration {
			interval = duplicateInterval
		}
		if !m.Verdict.Refusal.Found() || m.s.ObservedGeneration != m.host.Generation || m.reached(m.s.Task.StepStartedAt.Add(interval)) {
			return m.goTo(v1alpha1.StepProbe)
		}
	default:
		if m.Pool.Revision == nil {
			m.note(m.Pool.Fault)
		} else if m.await(v1alpha1.VerbProbe) {
			m.goTo(v1alpha1.StepDecide) // The fleet has yet to see these facts, so stop here.
		}
	}
	return false
}

func (m *machine) decide() bool {
	v, f := m.Verdict, m.s.Facts
	switch {
	case f == nil:
		return m.goTo(v1alpha1.StepProbe)
	case v.Refusal.Found():
		if v.Refusal.Code == reason.HostKeyChanged {
			// The Node's key is the pin, so the one that was just offered must not become it.
			m.s.HostKey, m.s.OfferedHostKey = "", cmp.Or(nodes.Fingerprint(m.s.HostKey), m.s.OfferedHostKey)
		}
		m.goTo(v1alpha1.StepWait)
		return false
	case v.Replaces != nil:
		m.DeleteNode = v.Replaces
		return false
	}
	m.s.HostID, m.s.NodeName, m.s.Trusted = f.HostID, v.NodeName, false
	if f.HostID == "" {
		m.s.HostID = m.NewID()
	} else if !hostIDForm.MatchString(f.HostID) {
		m.s.HostID, m.s.NodeName = "", ""
		m.note(reason.ForeignCluster.Findingf("%s holds a host ID that Casement did not make", m.host.Spec.Address))
		return false
	}
	if v.Adopts != nil {
		return m.adopt()
	}
	if !nodes.BelongsTo(m.node, m.s.HostID) {
		m.node = nil
	}
	m.s.NodeIP, _ = chooseNodeIP(m.host.Spec, f, nodeIP(m.node))
	m.finish()
	if m.node != nil || m.leaving {
		return false // The fleet must first count it among its nodes.
	}
	return true
}

// mintedInVain reports whether the very machine that had no ID when it was probed has refused the one made for it.
// It has been given another since, as when the status was restored from before its join.
func (m *machine) mintedInVain() bool {
	f := m.s.Facts
	return f != nil && f.HostID == "" && f.SMBIOSUUID == m.Outcome.GetFacts().GetSmbiosUuid()
}

// forget gives up the machine, leaving it and its Node alone, so that the entry is identified afresh.
func (m *machine) forget() {
	*m.s = v1alpha1.HostStatus{
		Phase: m.s.Phase, Since: m.s.Since, Conditions: m.s.Conditions, Handled: m.s.Handled,
		HostKey: m.s.HostKey, Trusted: m.s.Trusted, Sequence: m.s.Sequence,
	}
	m.node = nil
	m.begin(v1alpha1.TaskIdentify, v1alpha1.StepProbe, "")
}

// inherit carries on with the machine of an entry that was deleted, wherever that one had got to.
func (m *machine) inherit(from *v1alpha1.WindowsHost) {
	m.Edit = withWishesOf(from, m.Host)
	own := *m.s
	*m.s = *from.Status.DeepCopy()
	m.s.Phase, m.s.Since, m.s.Conditions, m.s.Handled = own.Phase, own.Since, own.Conditions, own.Handled
	m.s.Sequence, m.s.Retry = max(own.Sequence, from.Status.Sequence), nil
	m.node, m.ProbeWanted = nil, true
}

// withWishesOf returns the heir with what people had set on the old record, or nil if that adds nothing.
// What the heir says itself wins.
func withWishesOf(old, heir *v1alpha1.WindowsHost) *v1alpha1.WindowsHost {
	after := heir.DeepCopy()
	// A host that someone created says all there is to say about its labels and taints; an entry cannot.
	if _, sourced := heir.Labels[v1alpha1.LabelSource]; sourced {
		if len(after.Spec.Labels) == 0 {
			after.Spec.Labels = old.Spec.Labels
		}
		if len(after.Spec.Taints) == 0 {
			after.Spec.Taints = old.Spec.Taints
		}
	}
	for _, action := range []v1alpha1.Action{v1alpha1.ActionMaintenance, v1alpha1.ActionReboot, v1alpha1.ActionReconfigure} {
		if value, asked := old.Asked(action); asked && !metav1.HasAnnotation(after.ObjectMeta, string(action)) {
			metav1.SetMetaDataAnnotation(&after.ObjectMeta, string(action), value)
		}
	}
	if equality.Semantic.DeepEqual(after, heir) {
		return nil
	}
	return after
}

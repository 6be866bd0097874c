package hostview

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// View is the Input with the host's status as the decision has changed it so far.
type View struct {
	Input
	Status *v1alpha1.HostStatus
	// Pool is nil, and Spec is empty, when the host's pool does not exist.
	Pool *pools.Target
	Spec *v1alpha1.PoolSpec
	// Node is nil when the host has none.
	Node *corev1.Node
	// Succeeded is the verb that has just succeeded in the current step, and Failed says how one has just failed.
	Succeeded v1alpha1.Verb
	Failed    reason.Finding
	// Untouched is true while there is a task that has done nothing to the host but cordon and drain its node.
	Untouched bool
}

// New returns a view with its own copy of the host's status.
func New(in Input) *View {
	host := *in.Host
	host.Status = *in.Host.Status.DeepCopy()
	v := &View{Input: in, Status: &host.Status, Pool: pools.Of(in.Pools, in.Host), Spec: &v1alpha1.PoolSpec{}, Node: in.Fleet.Node}
	v.Host = &host
	if v.Pool != nil {
		v.Spec = &v.Pool.Pool.Spec
	}
	if in.Fleet.HandOver {
		v.Node = nil // It is the new entry's.
	}
	return v
}

// Reached reports whether the time has come.
func (v *View) Reached(t time.Time) bool { return !v.Now.Before(t) }

// Asked reports whether an action waits to be carried out.
func (v *View) Asked(a v1alpha1.Action) bool {
	_, asked := v.Host.Asked(a)
	return asked
}

// RebootAsked reports whether someone has asked for a reboot, on the host or on its Node.
func (v *View) RebootAsked() bool {
	onNode := v.Node != nil && metav1.HasAnnotation(v.Node.ObjectMeta, v1alpha1.NodeAnnotationRebootRequired)
	return onNode || v.Asked(v1alpha1.ActionReboot)
}

// SpecError is what is wrong with the host's own labels and taints.
func (v *View) SpecError() error {
	return plan.ValidateNodeMarks(v.Host.Spec.Labels, v.Host.Spec.Taints)
}

// HasServed reports whether the host has run a stored revision in service.
func (v *View) HasServed() bool { return v.Revisions[v.Status.Revision] != nil }

// LiveIsStale reports whether the host lacks something that it can be given with no drain.
func (v *View) LiveIsStale() bool {
	if v.Pool == nil || v.Pool.Live == nil {
		return false
	}
	facts := v.Status.Facts
	return !v.Pool.Live.Matches(facts.LiveHash, v.Status.NodeIP) || facts.AgentOutdated || v.CloudTokenDue()
}

// CloudTokenRenewal is when the host needs a new token for its Node. ok is false if it needs none.
func (v *View) CloudTokenRenewal() (at time.Time, ok bool) {
	if v.Pool == nil || v.Pool.Live == nil || !v.Pool.Live.NeedsCloudToken() || v.Node == nil || v.Status.Facts == nil {
		return time.Time{}, false
	}
	return plan.CloudTokenRenewal(v.Status.Facts.LiveHash, string(v.Node.UID)), true
}

// CloudTokenDue reports whether the host lacks a token for its Node, or has one that is due for renewal.
func (v *View) CloudTokenDue() bool {
	at, needed := v.CloudTokenRenewal()
	return needed && v.Reached(at)
}

// RetryInputs digests what a user might change to cure a failure.
func (v *View) RetryInputs() string {
	var generation int64
	var revision, live string
	if v.Pool != nil && v.Pool.Live != nil {
		generation = v.Pool.Pool.Generation
		revision = v.Pool.RevisionName()
		live = v.Pool.Live.Hash("")
	}
	sum := sha256.Sum256(fmt.Append(nil, v.Host.Generation, generation, revision, live, v.KeyVersion))
	return hex.EncodeToString(sum[:4])
}

// BacksOff reports whether a failure must still be waited out. retry may be nil.
func (v *View) BacksOff(retry *v1alpha1.Retry) bool {
	return retry != nil && !v.Reached(retry.At.Time) && retry.Inputs == v.RetryInputs()
}

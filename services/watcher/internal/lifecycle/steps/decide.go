package steps

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Decide accepts the probed machine as the entry's, unless the fleet pass refuses it.
var Decide = Step{Name: v1alpha1.StepDecide, Activity: "probing the host", Run: decide}

// hostIDForm keeps an ID that a host reports fit for a label and a command line.
var hostIDForm = regexp.MustCompile(`^[a-zA-Z0-9]{8,63}$`)

func decide(v *hostview.View) Result {
	switch facts := v.Status.Facts; {
	case facts == nil:
		return repeat()
	case v.Fleet.Refusal.Found():
		return refuse(v.Fleet.Refusal)
	case v.Fleet.Replaces != nil:
		return replaceNode(v.Fleet.Replaces)
	case facts.HostID != "" && !hostIDForm.MatchString(facts.HostID):
		return Result{Finding: reason.ForeignCluster.Findingf("%s holds a host ID that Casement did not make", v.Host.Spec.Address)}
	}
	return done().recording(func(s *v1alpha1.HostStatus) { accept(v, s) })
}

func refuse(refusal reason.Finding) Result {
	r := Result{Outcome: Done, Finding: refusal, Yield: true}
	if refusal.Code != reason.HostKeyChanged {
		return r
	}
	// The Node's key is the pin, so the one that was just offered must not become it.
	return r.recording(func(s *v1alpha1.HostStatus) {
		s.OfferedHostKey = cmp.Or(nodes.Fingerprint(s.HostKey), s.OfferedHostKey)
		s.HostKey = ""
	})
}

func replaceNode(old *corev1.Node) Result {
	return Result{DeleteNode: old}.recording(func(s *v1alpha1.HostStatus) {
		s.KeepCordon = s.KeepCordon || old.Spec.Unschedulable && !nodes.CordonedByUs(old)
	})
}

func accept(v *hostview.View, s *v1alpha1.HostStatus) {
	s.HostID = cmp.Or(s.Facts.HostID, nodes.LostHostID(v.Node, s.Facts))
	if s.HostID == "" {
		s.HostID = v.NewID()
	}
	s.NodeName = v.Fleet.NodeName
	s.Trusted = false

	node := v.Fleet.Adopts
	if node != nil {
		s.AdoptedNode = string(node.UID)
	} else if nodes.BelongsTo(v.Node, s.HostID) {
		node = v.Node
	}
	s.NodeIP, _ = nodes.ChooseIP(v.Host.Spec, s.Facts, nodes.InternalIP(node))
}

package migration

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Verbs are the migration's own, with their names in a job.
var Verbs = map[v1alpha1.Verb]casementv1.Verb{
	v1alpha1.VerbSecure: casementv1.Verb_VERB_SECURE,
	v1alpha1.VerbFinish: casementv1.Verb_VERB_FINISH,
	v1alpha1.VerbRevert: casementv1.Verb_VERB_REVERT,
}

// NeedsPlan reports whether one of the migration's verbs is sent a whole plan, as Activate is.
func NeedsPlan(verb v1alpha1.Verb) bool { return verb == v1alpha1.VerbSecure }

// LeavesNoTrace reports whether the host is WMCO's after its operation, and so must keep nothing of Casement's.
func LeavesNoTrace(h *v1alpha1.WindowsHost) bool {
	verb := h.Status.Operation.Verb
	return verb == v1alpha1.VerbRevert || verb == v1alpha1.VerbProbe && NotTakenOver(h)
}

// NotTakenOver reports whether the host was listed while WMCO ran, and has not been accepted since.
func NotTakenOver(h *v1alpha1.WindowsHost) bool { return h.Status.HostID == "" && h.Status.LeftToWMCO }

// MayHaveServed reports whether the host may have been a node under WMCO.
func MayHaveServed(h *v1alpha1.WindowsHost) bool {
	return h.Status.AdoptedNode != "" || h.Status.LeftToWMCO
}

// SkipsPreflight is true of a host that serves as WMCO's node, and must be secured whatever else is wrong with it.
func SkipsPreflight(facts *v1alpha1.Facts) bool { return facts.RunsWMCO() }

// WMCORuns reports whether hosts must be left alone, even by periodic probes.
func WMCORuns(cluster plan.Cluster) bool { return cluster.WMCO != "" }

// PoolNotice is what every pool shows while WMCO runs.
func PoolNotice(cluster plan.Cluster) reason.Finding {
	if !WMCORuns(cluster) {
		return reason.Finding{}
	}
	return runsIn(cluster.WMCO)
}

func runsIn(namespace string) reason.Finding {
	return reason.WMCORunning.Findingf("WMCO runs in namespace %s", namespace)
}

// ActionResult words the event for a request that was taken off and not carried out. It is empty for any other.
func ActionResult(action v1alpha1.Action, s *v1alpha1.HostStatus) string {
	if action == v1alpha1.ActionFinishMigration && (s.Facts == nil || s.Facts.Migration != "") {
		return "dropped, since the host has not moved"
	}
	return ""
}

// LeavesMachinesAlone reports whether WMCO runs, or has hosts here and nobody has asked for any to be taken over.
// WMCO would answer new user data by replacing every Machine.
func LeavesMachinesAlone(cluster plan.Cluster, hosts map[string]*v1alpha1.WindowsHost) bool {
	if WMCORuns(cluster) {
		return true
	}
	waiting := false
	for _, h := range hosts {
		if _, asked := h.Asked(v1alpha1.ActionStartMigration); asked || h.Status.AdoptedNode != "" {
			return false
		}
		waiting = waiting || h.Status.LeftToWMCO || h.Status.Reason == reason.AwaitingMigration
	}
	return waiting
}

package migration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/nodeproof"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// StageOf is how far the host says that it has come. It is empty for anything that is not a stage.
func StageOf(facts *casementv1.Facts) v1alpha1.Migration {
	switch stage := v1alpha1.Migration(facts.GetMigration()); stage {
	case v1alpha1.MigrationPending, v1alpha1.MigrationSecured, v1alpha1.MigrationMoved:
		return stage
	}
	return ""
}

// CheckProof records which Node a host of WMCO's has shown itself to be. The challenge was the operation's ID.
func CheckProof(v *hostview.View, facts *v1alpha1.Facts) {
	if !facts.RunsWMCO() {
		return
	}
	checks := v.Outcome.GetFacts().GetChecks()
	node, err := nodeproof.Verify(checks.GetKubeletCertificates(), checks.GetSignature(), v.Outcome.GetOperation(), v.NodeCA, v.Now)
	facts.ProvenNode = node
	if err != nil {
		facts.Preflight = append(facts.Preflight, noProof(err))
	}
}

func noProof(err error) string {
	return fmt.Sprintf("WMCO configured the host, which cannot show which Node it is: %v", err)
}

// Adopt decides whether a machine that runs WMCO's services may keep the Node whose key it has shown, and says so in the result.
// ok is false for any other machine.
func Adopt(h *v1alpha1.WindowsHost, result *hostview.FleetResult, all map[string]*corev1.Node) (refusal reason.Finding, ok bool) {
	if !h.Status.Facts.RunsWMCO() {
		return reason.Finding{}, false
	}
	return adopt(h, result, all), true
}

// AdoptAgain is for a host that has lost its status, and whose Node has Casement's labels already.
func AdoptAgain(h *v1alpha1.WindowsHost, result *hostview.FleetResult) {
	if h.Status.Facts.RunsWMCO() {
		result.Adopts = result.Node
	}
}

func adopt(h *v1alpha1.WindowsHost, result *hostview.FleetResult, all map[string]*corev1.Node) reason.Finding {
	facts := h.Status.Facts
	if facts.ProvenNode == "" || len(facts.Preflight) > 0 {
		return reason.PreflightFailed.Findingf("%s", cmp.Or(strings.Join(facts.Preflight, "; "), "the host has not shown which Node it is"))
	}
	result.NodeName = facts.ProvenNode
	n := all[facts.ProvenNode]
	// A copy of the disk has the key too.
	if n != nil && !mayBeAt(n, facts.Addresses) {
		return reason.NodeNameTaken.Findingf("%s has the key of node %s but none of its addresses, so it may be a copy of that machine",
			h.Spec.Address, n.Name)
	}
	result.Adopts = n
	return reason.Finding{}
}

func mayBeAt(n *corev1.Node, addresses []string) bool {
	known := false
	for _, a := range n.Status.Addresses {
		if a.Type != corev1.NodeInternalIP {
			continue
		}
		if slices.Contains(addresses, a.Address) {
			return true
		}
		known = true
	}
	return !known
}

// AwaitRequest keeps a host that is WMCO's from being accepted until someone asks, since WMCO may only be restarting.
func AwaitRequest(h *v1alpha1.WindowsHost, result *hostview.FleetResult) reason.Finding {
	facts := h.Status.Facts
	_, asked := h.Asked(v1alpha1.ActionStartMigration)
	// After a lost status, the host or its Node still shows that it was taken over.
	begun := facts.HostID != "" || result.Node != nil && result.Node == result.Adopts
	switch {
	case asked || begun:
	case facts.RunsWMCO():
		return reason.AwaitingMigration.Findingf("WMCO is stopped, so the certificate of its daemon on the host runs out within an hour; " +
			"after that the node stays down if it reboots")
	case h.Status.LeftToWMCO:
		return reason.AwaitingMigration.Findingf("the host was listed for WMCO, which is stopped and has not configured it")
	}
	return reason.Finding{}
}

// recordAddresses reads an adopted Node's addresses once, since its kubelet can add any later.
func recordAddresses(v *hostview.View, s *v1alpha1.HostStatus) {
	if len(s.AdoptedAddresses) > 0 || v.Node == nil || s.AdoptedNode == "" || s.AdoptedNode != string(v.Node.UID) {
		return
	}
	for _, a := range v.Node.Status.Addresses {
		s.AdoptedAddresses = append(s.AdoptedAddresses, a.Address)
	}
}

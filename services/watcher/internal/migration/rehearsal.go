package migration

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/nodeproof"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Rehearsal is an unrecorded probe of a host, with what is needed to evaluate it as the migration would.
type Rehearsal struct {
	Now      time.Time
	Cluster  plan.Cluster
	Nodes    map[string]*corev1.Node
	Host     *v1alpha1.WindowsHost
	Revision *plan.Revision
	Outcome  *casementv1.Outcome
	Facts    *v1alpha1.Facts
	// Challenge is what the host was to sign.
	Challenge string
	// Refusal says why the fleet would not accept a host with these facts.
	Refusal func(*v1alpha1.Facts) reason.Finding
	// Preflight lists what would keep a host from joining.
	Preflight func(v1alpha1.HostSpec, *casementv1.Outcome) []string
	// Fault adds to the response's faults.
	Fault func(reason.Code, string)
}

// Run says what the migration will do to a host that runs WMCO's services, and what stands in its way. It is false for any other host.
func (r Rehearsal) Run(response *casementv1.CheckHostResponse) bool {
	if !r.Facts.RunsWMCO() {
		return false
	}
	checks := r.Outcome.GetFacts().GetChecks()
	name, err := nodeproof.Verify(checks.GetKubeletCertificates(), checks.GetSignature(), r.Challenge, r.Cluster.NodeCA, r.Now)
	if err != nil {
		response.NodeName = ""
		r.Fault(reason.PreflightFailed, noProof(err))
		return true
	}
	r.Facts.ProvenNode = name
	response.NodeName = name
	if refusal := r.Refusal(r.Facts); refusal.Found() {
		r.Fault(refusal.Code, refusal.Message)
	}
	running := ""
	if node := r.Nodes[name]; node != nil {
		running = node.Status.NodeInfo.KubeletVersion
	}
	spec := r.Host.Spec
	spec.NodeName = name
	for _, message := range slices.Concat(r.Preflight(spec, asAfterTheMove(r.Outcome)), moveFaults(running, r.Revision)) {
		r.Fault(reason.PreflightFailed, message)
	}
	response.MigrationSteps = r.moveSteps(running)
	return true
}

// OnceRequested is what is left of a refusal when the host's migration has been asked for.
func OnceRequested(refusal reason.Finding) reason.Finding {
	if refusal.Code == reason.AwaitingMigration {
		return reason.Finding{}
	}
	return refusal
}

// asAfterTheMove takes out of an outcome what is WMCO's, so that the rest can be evaluated as for a join.
func asAfterTheMove(o *casementv1.Outcome) *casementv1.Outcome {
	o = proto.CloneOf(o)
	o.Facts.Migration = ""
	if checks := o.GetFacts().GetChecks(); checks != nil {
		checks.StaticAddressUnprotected = false // The virtual switch is there already.
		checks.ForeignServices = slices.DeleteFunc(checks.ForeignServices, func(name string) bool {
			return name == "kubelet" || name == "containerd"
		})
	}
	return o
}

// moveFaults lists what is wrong with a revision for a node that now runs this kubelet.
func moveFaults(kubelet string, revision *plan.Revision) (faults []string) {
	if revision.Overlay == nil {
		faults = append(faults, "a host that WMCO configured needs a pool with the network mode ovn-hybrid-overlay")
	}
	if _, err := version.ParseGeneric(kubelet); err == nil && revision.KubeletLag(kubelet) > 0 {
		faults = append(faults, fmt.Sprintf("the move would take the kubelet back from %s to %s", kubelet, revision.KubeletVersion))
	}
	return faults
}

func (r Rehearsal) moveSteps(kubelet string) (steps []string) {
	h, facts := r.Host, r.Facts
	if _, asked := h.Asked(v1alpha1.ActionStartMigration); !asked && facts.HostID == "" && h.Status.HostID == "" {
		steps = append(steps, "wait for `casement migrate start`")
	}
	if WMCORuns(r.Cluster) {
		steps = append(steps, "wait until WMCO is stopped")
	}
	if facts.Migration == v1alpha1.MigrationPending {
		steps = append(steps, "replace WMCO's daemon, with no drain")
	}
	revision := r.Revision
	if kubelet == "" {
		return append(steps, fmt.Sprintf("join again as node %s, which is gone, at revision %s", facts.ProvenNode, revision.Name))
	}
	return append(steps, fmt.Sprintf("drain node %s once, and move it to revision %s (kubelet %s to %s), keeping its Node and certificates",
		facts.ProvenNode, revision.Name, kubelet, revision.KubeletVersion))
}

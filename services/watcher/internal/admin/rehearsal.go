package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/nodeproof"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostfacts"
	"github.com/casement-project/casement/services/watcher/internal/preflight"
)

const (
	// rehearsalsAtOnce leaves the configurators free for real work.
	rehearsalsAtOnce = 8
	rehearsalLimit   = 10 * time.Minute
)

// probe is the outcome of a look at a host, with the challenge that it was to sign.
type probe struct {
	*casementv1.Outcome
	challenge string
}

// rehearseMove says what the migration will do to a host that runs WMCO's services, and what stands in its way.
func (n *snapshot) rehearseMove(h *v1alpha1.WindowsHost, p probe, response *casementv1.CheckHostResponse) {
	fault := func(code reason.Code, message string) {
		response.Faults = append(response.Faults, &casementv1.Failure{Reason: string(code), Message: text.Line(message, maxMessage)})
	}
	facts, checks, revision := hostfacts.From(p.Outcome), p.GetFacts().GetChecks(), n.targets[h.PoolName()].Revision
	name, err := nodeproof.Verify(checks.GetKubeletCertificates(), checks.GetSignature(), p.challenge, n.cluster.NodeCA, n.now)
	if err != nil {
		response.NodeName = ""
		fault(reason.PreflightFailed, fmt.Sprintf("WMCO configured the host, which cannot show which Node it is: %v", err))
		return
	}
	facts.ProvenNode, response.NodeName = name, name
	if refusal := n.refusalOf(h, facts, p.GetHostKey()); refusal.Found() {
		fault(refusal.Code, refusal.Message)
	}
	running := ""
	if node := n.nodes[name]; node != nil {
		running = node.Status.NodeInfo.KubeletVersion
	}
	spec := h.Spec
	spec.NodeName = name
	for _, message := range slices.Concat(preflight.Check(spec, asAfterTheMove(p.Outcome), revision, n.cluster.Version), moveFaults(running, revision)) {
		fault(reason.PreflightFailed, message)
	}
	response.MigrationSteps = n.moveSteps(h, facts, running)
}

// asAfterTheMove takes out of an outcome what is WMCO's, so that the rest can be judged as for a join.
func asAfterTheMove(o *casementv1.Outcome) *casementv1.Outcome {
	o = proto.CloneOf(o)
	o.Facts.Migration = ""
	if checks := o.GetFacts().GetChecks(); checks != nil {
		checks.StaticAddressUnprotected = false // The virtual switch is there already.
		checks.ForeignServices = slices.DeleteFunc(checks.ForeignServices, func(name string) bool { return name == "kubelet" || name == "containerd" })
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

func (n *snapshot) moveSteps(h *v1alpha1.WindowsHost, facts *v1alpha1.Facts, kubelet string) (steps []string) {
	if _, asked := h.Asked(v1alpha1.ActionStartMigration); !asked && facts.HostID == "" && h.Status.HostID == "" {
		steps = append(steps, "wait for `casement migrate start`")
	}
	if n.cluster.WMCO != "" {
		steps = append(steps, "wait until WMCO is stopped")
	}
	if facts.Migration == v1alpha1.MigrationPending {
		steps = append(steps, "replace WMCO's daemon, with no drain")
	}
	revision := n.targets[h.PoolName()].Revision
	if kubelet == "" {
		return append(steps, fmt.Sprintf("join again as node %s, which is gone, at revision %s", facts.ProvenNode, revision.Name))
	}
	return append(steps, fmt.Sprintf("drain node %s once, and move it to revision %s (kubelet %s to %s), keeping its Node and certificates",
		facts.ProvenNode, revision.Name, kubelet, revision.KubeletVersion))
}

// mayBeWMCOs reports whether only a look at the host can tell that it has no move ahead of it.
func (n *snapshot) mayBeWMCOs(h *v1alpha1.WindowsHost) bool {
	leaving := h.Leaving()
	s, target := &h.Status, n.targets[h.PoolName()]
	if leaving || target == nil || target.Fault.Found() {
		return false
	}
	return s.Facts != nil && s.Facts.RunsWMCO() || s.HostID == "" && (s.LeftToWMCO || n.cluster.WMCO != "")
}

// rehearseMoves looks at each host that may be WMCO's, and returns by name what would become of those that are, or did not answer.
func (s *server) rehearseMoves(ctx context.Context, n *snapshot, hosts []*v1alpha1.WindowsHost) map[string]*casementv1.HostChange {
	ctx, cancel := context.WithTimeout(ctx, rehearsalLimit)
	defer cancel()
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *v1alpha1.WindowsHost) bool { return !n.mayBeWMCOs(h) })
	changes := make([]*casementv1.HostChange, len(hosts))
	var group errgroup.Group
	group.SetLimit(rehearsalsAtOnce)
	for i, h := range hosts {
		group.Go(func() error {
			result, err := s.check(ctx, n.fork(), h.DeepCopy(), h.Status.HostID == "")
			changes[i] = moveOf(h, result, err)
			return nil
		})
	}
	_ = group.Wait() // Each failure is its host's fault.
	moves := map[string]*casementv1.HostChange{}
	for _, change := range changes {
		moves[change.GetHost()] = change
	}
	return moves
}

// moveOf turns a host's check into its line of a preview.
func moveOf(h *v1alpha1.WindowsHost, result *casementv1.CheckHostResponse, err error) *casementv1.HostChange {
	var faults []string
	if err != nil {
		faults = append(faults, status.Convert(err).Message())
	}
	for _, f := range result.GetFaults() {
		faults = append(faults, f.GetReason()+": "+f.GetMessage())
	}
	change := &casementv1.HostChange{Host: h.Name, Pool: h.PoolName(), Effect: casementv1.Effect_EFFECT_DRAIN, Fault: strings.Join(faults, "; ")}
	switch steps := result.GetMigrationSteps(); {
	case len(steps) > 0:
		change.Detail = "from WMCO: " + strings.Join(steps, "; ")
	case len(faults) > 0:
		change.Detail = "it cannot be taken over from WMCO"
	default:
		change.Effect, change.Detail = casementv1.Effect_EFFECT_JOIN, "WMCO has not configured it; it joins as a new node in the migration"
	}
	return change
}

package agent_test

import (
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestAFirewallRuleFollowsItsProtocol(t *testing.T) {
	onRig(t, func(r *rig) {
		const name = "Casement VXLAN"
		withRule := func(protocol string) *pb.Plan {
			plan := r.plan("with"+protocol, "runtime 1", "daemon 1")
			plan.FirewallRules = []*pb.FirewallRule{{Name: name, Port: 4789, Protocol: protocol}}
			return plan
		}
		for _, protocol := range []string{"UDP", "", "UDP"} {
			r.apply(withRule(protocol))
			equal(r, "the rule", r.FirewallRule(name), host.FirewallRule{Name: name, Port: 4789, UDP: protocol == "UDP"})
		}
		r.wantIn(r.fails("stage", r.stageRequest(withRule("any")), reason.AgentFailed).GetFailure().GetMessage(), "unknown protocol")

		r.ok("remove", &pb.AgentRequest{})
		equal(r, "the rule after removal", r.FirewallRule(name), host.FirewallRule{})
	})
}

package agent_test

import (
	"strings"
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

func TestAClusterOnlyRuleFollowsTheLiveAddressesAndIsNeverOpenToAll(t *testing.T) {
	onRig(t, func(r *rig) {
		const name = "Casement exporter"
		plan := r.plan("one", "runtime 1", "daemon 1")
		plan.FirewallRules = []*pb.FirewallRule{{Name: name, Port: 9182, ClusterOnly: true}}
		r.stage(plan)
		equal(r, "the rule before the addresses are known", r.FirewallRule(name), host.FirewallRule{})

		plan.FirewallRules[0].ClusterOnly = false // As release 0.1 made it.
		r.apply(plan)
		plan.FirewallRules[0].ClusterOnly = true
		r.takeEvents()
		for _, addresses := range []string{"192.0.2.0/24", "192.0.2.0/24,2001:db8::/64"} {
			plan.Live.ClusterAddresses = strings.Split(addresses, ",")
			r.ok("activate", &pb.AgentRequest{Plan: plan})
			equal(r, "the rule", r.FirewallRule(name), host.FirewallRule{Name: name, Port: 9182, RemoteAddresses: addresses})
		}
		r.wantEvents()

		plan.Live.ClusterAddresses = []string{"any"}
		r.wantIn(r.fails("activate", &pb.AgentRequest{Plan: plan}, reason.AgentFailed).GetFailure().GetMessage(), "not a network")
	})
}

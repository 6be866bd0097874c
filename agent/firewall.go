package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const protocolUDP = "UDP"

// firewallRules leaves out a cluster-only rule until the plan has the addresses, since a rule with none admits everybody.
func firewallRules(plan *casementv1.Plan) []host.FirewallRule {
	var rules []host.FirewallRule
	cluster := strings.Join(plan.GetLive().GetClusterAddresses(), ",")
	for _, planned := range plan.GetFirewallRules() {
		rule := host.FirewallRule{Name: planned.GetName(), Port: planned.GetPort(), UDP: planned.GetProtocol() == protocolUDP}
		if planned.GetClusterOnly() {
			if cluster == "" {
				continue
			}
			rule.RemoteAddresses = cluster
		}
		rules = append(rules, rule)
	}
	return rules
}

// ensureRules adds the missing firewall rules. A rule of the same name is never touched.
func (a *agent) ensureRules(ctx context.Context, rules []host.FirewallRule) error {
	for _, rule := range rules {
		if err := a.ensureRule(ctx, rule); err != nil {
			return fmt.Errorf("adding the firewall rule %q: %w", rule.Name, err)
		}
	}
	return nil
}

func (a *agent) ensureRule(ctx context.Context, rule host.FirewallRule) error {
	if has, err := a.Firewall.Has(ctx, rule.Name); has || err != nil {
		return err
	}
	a.state.Journal.AddRule(rule)
	if err := a.save(); err != nil {
		return err
	}
	if err := a.Firewall.Allow(ctx, rule); err != nil {
		return err
	}
	a.did("added the firewall rule %q", rule.Name)
	return nil
}

// dropRules deletes the agent's own firewall rules, except these.
func (a *agent) dropRules(ctx context.Context, keep []host.FirewallRule) error {
	journal := &a.state.Journal
	for name := range journal.FirewallRules {
		if slices.Contains(keep, journal.Rule(name)) {
			continue
		}
		if err := a.Firewall.Remove(ctx, name); err != nil {
			return fmt.Errorf("deleting the firewall rule %q: %w", name, err)
		}
		journal.ForgetRule(name)
		a.did("deleted the firewall rule %q", name)
	}
	return a.save()
}

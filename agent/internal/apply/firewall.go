package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ProtocolUDP is the only protocol that a rule can name. A rule with none is for TCP.
const ProtocolUDP = "UDP"

// FirewallRules leaves out a cluster-only rule until the plan has the addresses, since a rule with none admits everybody.
func FirewallRules(plan *casementv1.Plan) []host.FirewallRule {
	var rules []host.FirewallRule
	cluster := strings.Join(plan.GetLive().GetClusterAddresses(), ",")
	for _, planned := range plan.GetFirewallRules() {
		rule := host.FirewallRule{Name: planned.GetName(), Port: planned.GetPort(), UDP: planned.GetProtocol() == ProtocolUDP}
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

// EnsureRules adds the missing firewall rules. A rule of the same name is never touched.
func (a *Applier) EnsureRules(ctx context.Context, rules []host.FirewallRule) error {
	for _, rule := range rules {
		if err := a.ensureRule(ctx, rule); err != nil {
			return fmt.Errorf("adding the firewall rule %q: %w", rule.Name, err)
		}
	}
	return nil
}

func (a *Applier) ensureRule(ctx context.Context, rule host.FirewallRule) error {
	if has, err := a.Firewall.Has(ctx, rule.Name); has || err != nil {
		return err
	}
	a.State.Journal.AddRule(rule)
	if err := a.Save(); err != nil {
		return err
	}
	if err := a.Firewall.Allow(ctx, rule); err != nil {
		return err
	}
	a.Changed("added the firewall rule %q", rule.Name)
	return nil
}

// dropRules deletes the agent's own firewall rules, except these.
func (a *Applier) dropRules(ctx context.Context, keep []host.FirewallRule) error {
	journal := &a.State.Journal
	for name := range journal.FirewallRules {
		if slices.Contains(keep, journal.Rule(name)) {
			continue
		}
		if err := a.Firewall.Remove(ctx, name); err != nil {
			return fmt.Errorf("deleting the firewall rule %q: %w", name, err)
		}
		journal.ForgetRule(name)
		a.Changed("deleted the firewall rule %q", name)
	}
	return a.Save()
}

// ReconcileRules makes the agent's firewall rules and Defender exclusions those of the active plan.
func (a *Applier) ReconcileRules(ctx context.Context) error {
	plan := a.State.Active()
	return local.RunSteps(ctx,
		func(ctx context.Context) error { return a.dropRules(ctx, FirewallRules(plan)) },
		func(ctx context.Context) error { return a.EnsureRules(ctx, FirewallRules(plan)) },
		func(ctx context.Context) error { return a.ExclusionList().Drop(ctx, plan.GetDefenderExclusions()) },
		func(ctx context.Context) error { return a.ExclusionList().Ensure(ctx, plan.GetDefenderExclusions()) },
	)
}

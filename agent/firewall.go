package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/host"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const protocolUDP = "UDP"

func firewallRule(rule *casementv1.FirewallRule) host.FirewallRule {
	return host.FirewallRule{Name: rule.GetName(), Port: rule.GetPort(), UDP: rule.GetProtocol() == protocolUDP}
}

// ensureRules adds the missing firewall rules. A rule of the same name is never touched.
func (a *agent) ensureRules(ctx context.Context, rules []*casementv1.FirewallRule) error {
	for _, rule := range rules {
		if err := a.ensureRule(ctx, firewallRule(rule)); err != nil {
			return fmt.Errorf("adding the firewall rule %q: %w", rule.GetName(), err)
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
func (a *agent) dropRules(ctx context.Context, keep []*casementv1.FirewallRule) error {
	journal := &a.state.Journal
	for name := range journal.FirewallRules {
		if slices.ContainsFunc(keep, func(r *casementv1.FirewallRule) bool { return firewallRule(r) == journal.Rule(name) }) {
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

package state

import (
	"slices"

	"github.com/casement-project/casement/agent/host"
)

// Rule returns a firewall rule as the agent made it.
func (j *Journal) Rule(name string) host.FirewallRule {
	return host.FirewallRule{
		Name: name, Port: j.FirewallRules[name], UDP: slices.Contains(j.UDPRules, name), RemoteAddresses: j.RuleAddresses[name],
	}
}

// AddRule records a firewall rule, in place of any of its name.
func (j *Journal) AddRule(rule host.FirewallRule) {
	j.ForgetRule(rule.Name)
	if j.FirewallRules == nil {
		j.FirewallRules = map[string]uint32{}
	}
	j.FirewallRules[rule.Name] = rule.Port
	if rule.UDP {
		j.UDPRules = append(j.UDPRules, rule.Name)
	}
	if rule.RemoteAddresses != "" {
		if j.RuleAddresses == nil {
			j.RuleAddresses = map[string]string{}
		}
		j.RuleAddresses[rule.Name] = rule.RemoteAddresses
	}
}

// ForgetRule deletes the record of a firewall rule.
func (j *Journal) ForgetRule(name string) {
	delete(j.FirewallRules, name)
	delete(j.RuleAddresses, name)
	j.UDPRules = slices.DeleteFunc(j.UDPRules, func(other string) bool { return other == name })
}

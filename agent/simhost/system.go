package simhost

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
)

type system struct{ *view }

func (s system) Now() time.Time           { return time.Now().Add(s.m.Settings().ClockOffset) }
func (s system) Info() (host.Info, error) { return s.m.Settings().Info, s.alive() }

func (s system) TryLock() (func(), error) {
	m := s.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := s.alive(); err != nil {
		return nil, err
	}
	if m.lockOwner != nil {
		return nil, host.ErrLocked
	}
	m.lockOwner = s.view
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.lockOwner == s.view {
			m.lockOwner = nil
		}
	}, nil
}

func (s system) EnableFeature(ctx context.Context, name string) (reboot bool, err error) {
	settings := s.m.Settings()
	if slices.Contains(settings.Features, name) {
		return false, s.alive()
	}
	if err := sleep(ctx, settings.FeatureDelay); err != nil {
		return false, err
	}
	return settings.FeatureNeedsReboot, s.update("feature", name, func() error {
		if settings.FeatureNeedsReboot {
			s.m.pending = append(s.m.pending, name)
		} else {
			s.m.settings.Features = append(slices.Clone(settings.Features), name)
		}
		return nil
	})
}

func (s system) SetVariable(name, _ string) error {
	return list{s.view, Variables}.Add(context.Background(), strings.ToUpper(name))
}

func (s system) UnsetVariable(name string) (bool, error) {
	variables, key := list{s.view, Variables}, strings.ToUpper(name)
	if wasSet, err := variables.Has(context.Background(), key); !wasSet || err != nil {
		return false, err
	}
	return true, variables.Remove(context.Background(), key)
}

func (s system) Reboot() error {
	return s.change("reboot", "", func() error { s.m.Reboot(); return nil })
}

func (s system) Reach(_ context.Context, address string) error {
	if reach := s.m.Settings().Reach; reach != nil {
		return reach(address)
	}
	return nil
}

// List names one of the machine-wide lists.
type List string

// The lists.
const (
	FirewallRules List = "firewall"
	Exclusions    List = "exclusion"
	Roots         List = "root"
	Routes        List = "route"
	// Variables holds the names, in upper case, of the machine-wide environment.
	Variables List = "variable"
)

// List returns a list's items. A firewall rule's value is its port.
func (m *Machine) List(name List) map[string]uint32 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.lists[name])
}

type list struct {
	*view
	name List
}

func (l list) Has(_ context.Context, item string) (bool, error) {
	_, ok := l.m.List(l.name)[item]
	return ok, l.alive()
}

func (l list) Add(_ context.Context, item string) error {
	return l.update(string(l.name)+"-add", item, func() error { l.m.lists[l.name][item] = 0; return nil })
}

func (l list) Remove(_ context.Context, item string) error {
	return l.update(string(l.name)+"-remove", item, func() error { delete(l.m.lists[l.name], item); return nil })
}

type firewall struct{ list }

func (f firewall) Allow(_ context.Context, rule host.FirewallRule) error {
	return f.update(string(f.name)+"-add", rule.Name, func() error {
		f.m.lists[f.name][rule.Name] = rule.Port
		f.m.rules[rule.Name] = rule
		return nil
	})
}

// FirewallRule returns the whole of a rule, or the zero rule.
func (m *Machine) FirewallRule(name string) host.FirewallRule {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.lists[FirewallRules][name]; !ok {
		return host.FirewallRule{}
	}
	return m.rules[name]
}

package agent

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ensureFeatures enables each feature once, since DISM is slow even with nothing to do.
func (a *agent) ensureFeatures(ctx context.Context, plan *casementv1.Plan) (rebootRequired bool, err error) {
	if a.state.Features == nil {
		a.state.Features = map[string]string{}
	}
	for _, name := range plan.GetFeatures() {
		boot, known := a.state.Features[name]
		if known && (boot == "" || boot == a.info.BootID) {
			rebootRequired = rebootRequired || boot != ""
			continue
		}
		// After its reboot a feature is asked for again: Windows may have rolled it back.
		reboot, err := a.System.EnableFeature(ctx, name)
		if err != nil {
			return false, fmt.Errorf("enabling the feature %s: %w", name, err)
		}
		a.state.Features[name] = ""
		if reboot {
			a.state.Features[name], rebootRequired = a.info.BootID, true
		}
		if err := a.save(); err != nil {
			return false, err
		}
		a.did("enabled the feature %s", name)
	}
	return rebootRequired, nil
}

// sharedList is a machine-wide list, of which the agent owns only the items that it added.
type sharedList struct {
	*agent
	set      host.Set
	journal  *[]string
	describe func(item string) string
}

func (a *agent) exclusions() sharedList {
	return sharedList{a, a.Exclusions, &a.state.Journal.Exclusions, func(path string) string { return "the Defender exclusion " + path }}
}

func (a *agent) roots() sharedList {
	return sharedList{a, encodedSet{a.Roots}, &a.state.Journal.Roots, func(item string) string {
		return "the root certificate with SHA-256 " + disk.Sum([]byte(decode(item)))
	}}
}

func (l sharedList) ensure(ctx context.Context, items []string) error {
	for _, item := range items {
		has, err := l.set.Has(ctx, item)
		if err == nil && !has {
			*l.journal = append(without(*l.journal, item), item)
			if err = l.save(); err == nil {
				err = l.set.Add(ctx, item)
			}
		}
		if err != nil {
			return fmt.Errorf("adding %s: %w", l.describe(item), err)
		}
		if !has {
			l.did("added %s", l.describe(item))
		}
	}
	return nil
}

func (l sharedList) drop(ctx context.Context, keep []string) error {
	for _, item := range *l.journal {
		if slices.Contains(keep, item) {
			continue
		}
		if err := l.set.Remove(ctx, item); err != nil {
			return fmt.Errorf("deleting %s: %w", l.describe(item), err)
		}
		*l.journal = without(*l.journal, item)
		l.did("deleted %s", l.describe(item))
	}
	return l.save()
}

// encodedSet names binary items in base64, which the journal can hold.
type encodedSet struct{ set host.Set }

func (e encodedSet) Has(ctx context.Context, item string) (bool, error) {
	return e.set.Has(ctx, decode(item))
}

func (e encodedSet) Add(ctx context.Context, item string) error { return e.set.Add(ctx, decode(item)) }

func (e encodedSet) Remove(ctx context.Context, item string) error {
	return e.set.Remove(ctx, decode(item))
}

func decode(item string) string {
	der, _ := base64.StdEncoding.DecodeString(item)
	return string(der)
}

// matchRoots makes the agent's root certificates those of the active plan.
func (a *agent) matchRoots(ctx context.Context) error {
	var wanted []string
	for _, der := range a.state.Active().GetLive().GetRootCertificates() {
		wanted = append(wanted, base64.StdEncoding.EncodeToString(der))
	}
	if err := a.roots().ensure(ctx, wanted); err != nil {
		return err
	}
	return a.roots().drop(ctx, wanted)
}

// matchRules makes the agent's firewall rules and Defender exclusions those of the active plan.
func (a *agent) matchRules(ctx context.Context) error {
	plan := a.state.Active()
	return runSteps(ctx,
		func(ctx context.Context) error { return a.dropRules(ctx, firewallRules(plan)) },
		func(ctx context.Context) error { return a.ensureRules(ctx, firewallRules(plan)) },
		func(ctx context.Context) error { return a.exclusions().drop(ctx, plan.GetDefenderExclusions()) },
		func(ctx context.Context) error { return a.exclusions().ensure(ctx, plan.GetDefenderExclusions()) },
	)
}

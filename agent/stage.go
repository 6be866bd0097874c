package agent

import (
	"context"
	"slices"

	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// stage prepares the host for a plan, and disturbs nothing that runs.
func (c *call) stage(ctx context.Context) error {
	plan := c.request.GetPlan()
	if err := validatePlan(plan); err != nil {
		return err
	}
	components, err := stagedComponents(plan, c.request.GetBinaries())
	if err != nil {
		return err
	}
	return runSteps(ctx,
		func(context.Context) error { return c.enrollFor(plan) },
		func(context.Context) error { return c.ensureFolders(plan) },
		func(ctx context.Context) error { return c.exclusions().ensure(ctx, plan.GetDefenderExclusions()) },
		func(context.Context) error { return c.stageComponents(components) },
		c.prepare,
		c.rename,
	)
}

// enrollFor stores the identity on a new host, once it is clear that nothing stands in the plan's way.
func (c *call) enrollFor(plan *casementv1.Plan) error {
	if c.state != nil {
		return c.checkConflicts(plan)
	}
	target := c.request.GetTarget()
	c.state = &state.State{
		HostID: target.GetHostId(), ClusterID: target.GetClusterId(), SMBIOSUUID: c.info.SMBIOSUUID, Sequence: c.request.GetSequence(),
	}
	if err := c.checkConflicts(plan); err != nil {
		return err
	}
	if err := c.makeHome(); err != nil {
		return err
	}
	return c.save()
}

// stageComponents journals the binaries, puts in place those that it can, and lists the others as missing.
func (c *call) stageComponents(components []*state.Component) error {
	var binaries []state.Binary
	c.state.Staged = componentFolders(c.request.GetPlan())
	for _, component := range components {
		binaries = append(binaries, component.Binaries...)
		known := findComponent(c.state.Components, component.Folder)
		if known == nil {
			known = &state.Component{Folder: component.Folder}
			c.state.Components = append(c.state.Components, known)
		}
		if !slices.Equal(known.Binaries, component.Binaries) {
			known.Binaries, known.Complete = component.Binaries, false
		}
	}
	for _, binary := range binaries {
		if err := c.claimFile(binary.Path, binary.SHA256); err != nil {
			return err
		}
	}
	if err := c.save(); err != nil {
		return err
	}
	missing, err := c.placeBinaries(binaries)
	if err != nil {
		return err
	}
	c.result.Missing = missing
	for _, component := range components {
		findComponent(c.state.Components, component.Folder).Complete = !slices.ContainsFunc(component.Binaries,
			func(b state.Binary) bool { return slices.Contains(missing, b.SHA256) })
	}
	return c.save()
}

// prepare does what activation would otherwise do while the node is out of service.
func (c *call) prepare(ctx context.Context) (err error) {
	plan := c.request.GetPlan()
	if c.result.RebootRequired, err = c.ensureFeatures(ctx, plan); err != nil || len(c.result.GetMissing()) > 0 {
		return err
	}
	if _, err := c.copySelf(); err != nil {
		return err
	}
	return c.ensureRules(ctx, firewallRules(plan))
}

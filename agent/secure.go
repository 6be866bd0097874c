package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// secure puts the resident agent in the place of WMCO's daemon, which starts nothing once its
// certificate has lapsed. No pod is disturbed.
func (c *call) secure(ctx context.Context) error {
	plan := c.request.GetPlan()
	if err := validatePlan(plan); err != nil {
		return err
	}
	if c.state.Active() != nil {
		return nil
	}
	if plan.GetOverlay() == nil || plan.GetLive() == nil {
		return errors.New("a host that WMCO configured needs a valid pool with the network mode ovn-hybrid-overlay")
	}
	if inherited, err := c.inherit(); err != nil || !inherited {
		return errors.Join(err, errors.New("WMCO's services are not to be found on this host"))
	}
	return runSteps(ctx, c.describeInherited, c.ensureServices, c.ensureResident, c.dropDaemon, c.replaceCloudCredential, c.recordSecured)
}

// inherit records WMCO's services before any is changed, and reports whether the host has them.
func (c *call) inherit() (bool, error) {
	if c.state != nil && c.state.WMCO != nil {
		return true, nil
	}
	found, err := c.findWMCO()
	if found == nil {
		return false, err
	}
	if err := c.enrollFor(nil); err != nil {
		return false, err
	}
	c.state.WMCO = found
	c.claimNetworks(found.Plan.GetOverlay())
	return true, c.ensureFolders(&casementv1.Plan{Folders: found.Plan.GetFolders()})
}

// describeInherited adds what only the cluster knows to the description of WMCO's services.
func (c *call) describeInherited(context.Context) (err error) {
	plan, inherited := c.request.GetPlan(), c.state.WMCO.Plan.Plan
	inherited.NodeName, inherited.HostRoutes = plan.GetNodeName(), plan.GetHostRoutes()
	inherited.Overlay.Templates = wmcoTemplates(plan)
	// A running kube-proxy shows that WMCO's own configs are this boot's, so they are left as they are.
	if status, _ := c.Services.Status("kube-proxy"); status.State == host.Running && !c.state.WMCO.Secured {
		c.state.NetworkUpIn = c.info.BootID
	}
	if c.state.Agent, err = c.copySelf(); err != nil {
		return err
	}
	c.state.Removing = false
	return c.save()
}

func (a *agent) dropDaemon(ctx context.Context) error {
	if _, err := a.Services.Config(wmcoDaemon); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return a.deleteService(ctx, wmcoDaemon)
}

// replaceCloudCredential gives cloud-node-manager the plan's kubeconfig in place of the daemon's.
func (c *call) replaceCloudCredential(ctx context.Context) error {
	plan := c.request.GetPlan()
	isKubeconfig := func(arg string) bool { return strings.HasPrefix(arg, "--kubeconfig=") }
	args := findService(plan, wmcoCloudManager).GetArgs()
	ours := slices.IndexFunc(args, isKubeconfig)
	if ours < 0 || findService(c.state.Inherited(), wmcoCloudManager) == nil {
		return nil
	}
	if err := c.ensureFolders(&casementv1.Plan{Live: plan.GetLive()}); err != nil {
		return err
	}
	for _, file := range plan.GetLive().GetFiles() {
		if err := c.writeGenerated(file.GetPath(), file.GetContent()); err != nil {
			return err
		}
	}
	config, err := c.Services.Config(wmcoCloudManager)
	if err != nil || slices.Contains(config.Command, args[ours]) {
		return err
	}
	// The resident agent starts it again.
	if err := c.stop(ctx, wmcoCloudManager); err != nil {
		return err
	}
	config.Command = append(slices.DeleteFunc(config.Command, isKubeconfig), args[ours])
	if err := c.Services.Update(config); err != nil {
		return fmt.Errorf("giving %s its new credential: %w", wmcoCloudManager, err)
	}
	c.did("gave %s Casement's credential", wmcoCloudManager)
	return nil
}

func (c *call) recordSecured(ctx context.Context) error {
	c.state.WMCO.Secured = true
	c.state.WMCO.Plan.Live = &casementv1.Live{Hash: c.request.GetPlan().GetLive().GetHash()}
	if err := c.save(); err != nil {
		return err
	}
	// On a host that serves this starts only what was stopped above. One that has booted is left to the resident agent.
	if inherited := c.state.Inherited(); c.networkUp(inherited) == nil {
		starter{}.startInherited(c.agent, inherited)
	}
	return ctx.Err()
}

// tendInherited does for WMCO's services what its daemon did after each boot, and reports whether all run.
func (r *resident) tendInherited(ctx context.Context) (settled bool, err error) {
	if err := r.cloned(); err != nil {
		return true, err
	}
	plan := r.state.Inherited()
	err = r.followInheritedNetwork(ctx, plan)
	return r.starter.startInherited(r.agent, plan) && err == nil, err
}

// followInheritedNetwork leaves the configs alone while they fit, since kube-proxy exits when its own changes.
func (a *agent) followInheritedNetwork(ctx context.Context, plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	if a.networkUp(plan) == nil {
		return a.ensureRoutes(ctx, plan.GetHostRoutes())
	}
	if _, err := a.HNS.Network(overlay.GetNetwork()); errors.Is(err, fs.ErrNotExist) {
		if err := a.stop(ctx, "kube-proxy"); err != nil {
			return err
		}
	}
	return a.followNetwork(ctx, plan)
}

// startInherited starts what can be started now, and reports whether all were running.
func (s starter) startInherited(a *agent, plan *casementv1.Plan) bool {
	var down []string
	for _, service := range plan.GetServices() {
		status, err := a.Services.Status(service.GetName())
		if err == nil && status.State == host.Running {
			continue
		}
		blocked := slices.ContainsFunc(service.GetDependsOn(), func(name string) bool { return hasName(down, name) })
		if err == nil && status.State == host.Stopped && !blocked && a.unmetNeed(plan, service) == nil {
			s.start(a, service.GetName())
		}
		down = append(down, service.GetName())
	}
	return len(down) == 0
}

// inheritedHealth returns the first of WMCO's services that does not run.
func (a *agent) inheritedHealth(wmco *state.WMCO) error {
	for _, service := range wmco.Plan.GetServices() {
		if status, err := a.Services.Status(service.GetName()); err != nil || status.State == host.Stopped {
			return fmt.Errorf("WMCO's %s %w", service.GetName(), errors.Join(errStopped, err))
		}
	}
	return nil
}

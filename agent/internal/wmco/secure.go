package wmco

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Secure puts the resident agent in the place of WMCO's daemon, which starts nothing once its
// certificate has lapsed. No pod is disturbed.
func (m *Migration) Secure(ctx context.Context, request *casementv1.AgentRequest) error {
	plan := request.GetPlan()
	if m.State.Active() != nil {
		return nil
	}
	if plan.GetOverlay() == nil || plan.GetLive() == nil {
		return errors.New("a host that WMCO configured needs a valid pool with the network mode ovn-hybrid-overlay")
	}
	if inherited, err := m.inherit(request); err != nil || !inherited {
		return errors.Join(err, errors.New("WMCO's services are not to be found on this host"))
	}
	return local.RunSteps(ctx,
		func(context.Context) error { return m.describeInherited(plan) },
		m.applier.EnsureServices,
		m.applier.EnsureResident,
		m.dropDaemon,
		func(ctx context.Context) error { return m.replaceCloudCredential(ctx, plan) },
		func(ctx context.Context) error { return m.recordSecured(ctx, plan) },
	)
}

// inherit records WMCO's services before any is changed, and reports whether the host has them.
func (m *Migration) inherit(request *casementv1.AgentRequest) (bool, error) {
	if m.State != nil && m.State.WMCO != nil {
		return true, nil
	}
	found, err := m.findWMCO()
	if found == nil {
		return false, err
	}
	if err := m.applier.Enroll(request, func() error { return m.applier.CheckConflicts(nil) }); err != nil {
		return false, err
	}
	m.State.WMCO = found
	m.network.ClaimNetworks(found.Plan.GetOverlay())
	return true, m.applier.EnsureDirs(&casementv1.Plan{Folders: found.Plan.GetFolders()})
}

// describeInherited adds what only the cluster knows to the description of WMCO's services.
func (m *Migration) describeInherited(plan *casementv1.Plan) (err error) {
	inherited := m.State.WMCO.Plan.Plan
	inherited.NodeName, inherited.HostRoutes = plan.GetNodeName(), plan.GetHostRoutes()
	inherited.Overlay.Templates = wmcoTemplates(plan)
	// A running kube-proxy shows that WMCO's own configs are this boot's, so they are left as they are.
	if status, _ := m.Services.Status("kube-proxy"); status.State == host.Running && !m.State.WMCO.Secured {
		m.State.NetworkUpIn = m.Info.BootID
	}
	if m.State.Agent, err = m.applier.CopySelf(); err != nil {
		return err
	}
	m.State.Removing = false
	return m.Save()
}

func (m *Migration) dropDaemon(ctx context.Context) error {
	if _, err := m.Services.Config(wmcoDaemon); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return m.applier.DeleteService(ctx, wmcoDaemon)
}

// replaceCloudCredential gives cloud-node-manager the plan's kubeconfig in place of the daemon's.
func (m *Migration) replaceCloudCredential(ctx context.Context, plan *casementv1.Plan) error {
	isKubeconfig := func(arg string) bool { return strings.HasPrefix(arg, "--kubeconfig=") }
	args := local.FindService(plan, wmcoCloudManager).GetArgs()
	ours := slices.IndexFunc(args, isKubeconfig)
	if ours < 0 || local.FindService(m.State.Inherited(), wmcoCloudManager) == nil {
		return nil
	}
	if err := m.applier.EnsureDirs(&casementv1.Plan{Live: plan.GetLive()}); err != nil {
		return err
	}
	for _, file := range plan.GetLive().GetFiles() {
		if err := m.applier.WriteGenerated(file.GetPath(), file.GetContent()); err != nil {
			return err
		}
	}
	config, err := m.Services.Config(wmcoCloudManager)
	if err != nil || slices.Contains(config.Command, args[ours]) {
		return err
	}
	// The resident agent starts it again.
	if err := m.supervisor.Stop(ctx, wmcoCloudManager); err != nil {
		return err
	}
	config.Command = append(slices.DeleteFunc(config.Command, isKubeconfig), args[ours])
	if err := m.Services.Update(config); err != nil {
		return fmt.Errorf("giving %s its new credential: %w", wmcoCloudManager, err)
	}
	m.Changed("gave %s Casement's credential", wmcoCloudManager)
	return nil
}

func (m *Migration) recordSecured(ctx context.Context, plan *casementv1.Plan) error {
	m.State.WMCO.Secured = true
	m.State.WMCO.Plan.Live = &casementv1.Live{Hash: plan.GetLive().GetHash()}
	if err := m.Save(); err != nil {
		return err
	}
	// On a host that serves this starts only what was stopped above. One that has booted is left to the resident agent.
	if inherited := m.State.Inherited(); m.network.Up(inherited) == nil {
		m.startInherited(m.supervisor.NewStarter(m.network), inherited)
	}
	return ctx.Err()
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/network"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// networkPatience is how long a network program may run with nothing to show in HNS. Its work may have been
// deleted before the agent saw it, and neither flanneld nor kube-proxy would notice.
const networkPatience = 10 * time.Minute

// followNetwork does the steps that each boot, and each change to HNS, calls for again.
// They count as a repair only when they stop a service.
func (a *agent) followNetwork(ctx context.Context, plan *casementv1.Plan) error {
	return errors.Join(a.followOverlay(ctx, plan), a.ensureRoutes(ctx, plan.GetHostRoutes()))
}

// tryNetwork lets an activation go on without the network. The resident agent keeps trying.
func (a *agent) tryNetwork(ctx context.Context) error {
	if err := a.followNetwork(ctx, a.state.Active()); err != nil {
		a.log.Warn("the network is not set up yet", "error", err)
	}
	return nil
}

// followOverlay keeps the templates on disk only while the network is up. With no CNI config the
// Node is not Ready, so no pod starts before it can have a network.
func (a *agent) followOverlay(ctx context.Context, plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	if overlay == nil {
		return nil
	}
	mode, err := networkMode(overlay.GetMode())
	if err != nil {
		return err
	}
	var status network.Status
	if err = mode.Prepare(a.HNS, overlay); err == nil {
		status, err = a.observeNetwork(mode, plan)
	}
	switch {
	case err == nil:
		return a.networkFound(ctx, plan, status)
	case errors.Is(err, fs.ErrNotExist):
		return a.networkMissing(ctx, plan, mode.Maker(plan))
	case a.networkWasUp():
		return err // HNS does not answer, which says nothing of the network.
	}
	return errors.Join(err, a.removeTemplates(overlay))
}

// observeNetwork counts as missing a network from an earlier boot that its maker is about to replace.
func (a *agent) observeNetwork(mode network.Mode, plan *casementv1.Plan) (network.Status, error) {
	status, err := mode.Observe(a.HNS, plan.GetOverlay())
	if err == nil && mode.Maker(plan).ReplacesAtBoot && !a.networkWasUp() && status.ID == a.state.NetworkID {
		err = fs.ErrNotExist
	}
	return status, err
}

func (a *agent) networkWasUp() bool { return a.state.NetworkUpIn == a.info.BootID }

// networkReplaced is false where the state has no ID, as when the network came up under WMCO.
func (a *agent) networkReplaced(status network.Status) bool {
	return a.networkWasUp() && a.state.NetworkID != "" && a.state.NetworkID != status.ID
}

func (a *agent) networkFound(ctx context.Context, plan *casementv1.Plan, status network.Status) error {
	if a.networkReplaced(status) {
		if a.repairPaused() {
			return nil
		}
		if err := a.stopBecause(ctx, findProxy(plan).GetName(), "whose HNS network has been made again"); err != nil {
			return err
		}
	}
	for _, template := range plan.GetOverlay().GetTemplates() {
		if err := a.writeGenerated(template.GetPath(), status.Fill(template.GetContent())); err != nil {
			return err
		}
	}
	a.state.NetworkUpIn = a.info.BootID
	a.state.NetworkID = status.ID
	return a.save()
}

// networkMissing stops the services that a lost network leaves useless. The starter brings them back, in order.
func (a *agent) networkMissing(ctx context.Context, plan *casementv1.Plan, maker network.Maker) error {
	if err := a.removeTemplates(plan.GetOverlay()); err != nil || a.repairPaused() {
		return err
	}
	if !a.networkWasUp() {
		if service := plan.GetOverlay().GetService(); a.uptime(service) > networkPatience {
			return a.stopBecause(ctx, service, "which has made no HNS network")
		}
		return nil
	}
	for _, name := range []string{findProxy(plan).GetName(), maker.Service} {
		if err := a.stopBecause(ctx, name, "whose HNS network is gone"); err != nil {
			return err
		}
	}
	a.state.ForgetNetwork()
	return a.save()
}

// stopBecause stops a service, if there is one and it runs.
func (a *agent) stopBecause(ctx context.Context, name, why string) error {
	if name == "" {
		return nil
	}
	status, err := a.Services.Status(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && status.State == host.Stopped {
		return nil
	}
	if err := a.stop(ctx, name); err != nil {
		return err
	}
	a.did("stopped %s, %s", name, why)
	return nil
}

// uptime is zero unless a service's program runs.
func (a *agent) uptime(name string) time.Duration {
	if name == "" {
		return 0
	}
	if _, run, _ := a.observe(name); run.PID != 0 && run.Exit == "" {
		return a.System.Now().Sub(run.Started)
	}
	return 0
}

func (a *agent) removeTemplates(overlay *casementv1.Overlay) error {
	for _, template := range overlay.GetTemplates() {
		if err := a.disk.RemoveWritten(template.GetPath()); err != nil {
			return err
		}
	}
	return nil
}

// writeGenerated writes a file that is not among the active plan's, unless it has this content already.
func (a *agent) writeGenerated(path string, content []byte) error {
	if digest, err := a.disk.Digest(path); err != nil || digest == disk.Sum(content) {
		return err
	}
	// WMCO's files stay WMCO's, for the way back.
	if a.state.WMCO == nil || !isWMCOFile(path) {
		if err := errors.Join(a.claimFile(path, ""), a.save()); err != nil {
			return err
		}
	}
	if err := a.disk.Write(path, content); err != nil {
		return err
	}
	a.log.Info("wrote " + path)
	return nil
}

// networkUp returns nil if the network exists, and the files that follow from it are this boot's.
// Its error is in words that follow the name of a service.
func (a *agent) networkUp(plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	mode, err := networkMode(overlay.GetMode())
	if err != nil {
		return fmt.Errorf("cannot run: %w", err)
	}
	status, err := a.observeNetwork(mode, plan)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	up := err == nil && a.networkWasUp() && !a.networkReplaced(status)
	for _, template := range overlay.GetTemplates() {
		exists, _ := a.disk.Exists(template.GetPath())
		up = up && exists
	}
	if !up {
		return fmt.Errorf("waits for the HNS network %s, which %s makes", overlay.GetNetwork(), mode.Maker(plan).Name)
	}
	return nil
}

package wmco

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/supervise"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Reconcile does for WMCO's services what its daemon did after each boot, and reports whether all run.
func (m *Migration) Reconcile(ctx context.Context, starter *supervise.Starter) (settled bool, err error) {
	if err := m.CheckNotCloned(); err != nil {
		return true, err
	}
	plan := m.State.Inherited()
	err = m.reconcileNetwork(ctx, plan)
	return m.startInherited(starter, plan) && err == nil, err
}

// reconcileNetwork leaves the configs alone while they fit, since kube-proxy exits when its own changes.
func (m *Migration) reconcileNetwork(ctx context.Context, plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	if m.network.Up(plan) == nil {
		return m.applier.EnsureRoutes(ctx, plan.GetHostRoutes())
	}
	if _, err := m.HNS.Network(overlay.GetNetwork()); errors.Is(err, fs.ErrNotExist) {
		if err := m.supervisor.Stop(ctx, "kube-proxy"); err != nil {
			return err
		}
	}
	return m.network.Reconcile(ctx, plan)
}

// startInherited starts what can be started now, and reports whether all were running.
func (m *Migration) startInherited(starter *supervise.Starter, plan *casementv1.Plan) bool {
	var down []string
	for _, service := range plan.GetServices() {
		status, err := m.Services.Status(service.GetName())
		if err == nil && status.State == host.Running {
			continue
		}
		blocked := slices.ContainsFunc(service.GetDependsOn(), func(name string) bool { return local.HasName(down, name) })
		if err == nil && status.State == host.Stopped && !blocked && m.network.UnmetNeed(plan, service) == nil {
			starter.Start(service.GetName())
		}
		down = append(down, service.GetName())
	}
	return len(down) == 0
}

// Health returns the first of WMCO's services that does not run.
func (m *Migration) Health() error {
	for _, service := range m.State.WMCO.Plan.GetServices() {
		if status, err := m.Services.Status(service.GetName()); err != nil || status.State == host.Stopped {
			return fmt.Errorf("WMCO's %s %w", service.GetName(), errors.Join(supervise.ErrStopped, err))
		}
	}
	return nil
}

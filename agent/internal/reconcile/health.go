package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/casement-project/casement/agent/internal/apply"
	"github.com/casement-project/casement/agent/internal/network"
)

// Health returns the first thing that keeps the host from matching the active plan.
func (r *Reconciler) Health(ctx context.Context) error {
	if r.State.Inherited() != nil {
		return r.migration.Health()
	}
	if r.State.Active() == nil {
		return errors.New("no plan is active")
	}
	if err := r.CheckNotCloned(); err != nil {
		return err
	}
	for _, service := range r.State.Plan.GetServices() {
		err := cmp.Or(r.network.UnmetNeed(r.State.Active(), service), r.supervisor.ServiceHealth(ctx, service))
		if err == nil && network.IsProxy(service) {
			err = r.network.ProxyHealth(r.State.Active())
		}
		if err != nil {
			return fmt.Errorf("%s %w", service.GetName(), err)
		}
	}
	if !r.State.Applied {
		return errors.New("the plan is not wholly applied")
	}
	drifted, err := r.applier.DriftedFiles()
	if len(drifted) > 0 {
		return fmt.Errorf("%s differs from the plan", drifted[0].GetPath())
	}
	return cmp.Or(err, r.applier.HostSettingsDrift(apply.RevisionPart))
}

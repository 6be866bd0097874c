package reconcile

import (
	"context"

	"github.com/casement-project/casement/agent/internal/local"
)

// Configure writes all that services read when they start.
func (r *Reconciler) Configure(ctx context.Context) error {
	return local.RunSteps(ctx,
		func(context.Context) error { return r.applier.EnsureDirs(r.State.Active()) },
		r.applier.EnsureFiles,
		r.migration.MoveOver,
		r.applier.PointKubeconfigs,
		r.applier.DropUnusableCertificates,
		r.applier.ReconcileRoots,
		r.applier.EnsureServices,
	)
}

// Finish clears what has left the plan, and records that the host matches it.
func (r *Reconciler) Finish(ctx context.Context) error {
	dropNetwork := func(ctx context.Context) error { return r.network.Drop(ctx, r.State.Active()) }
	if err := local.RunSteps(ctx, r.applier.DropFiles, r.applier.ReconcileRules, dropNetwork); err != nil {
		return err
	}
	if !r.State.Applied {
		r.Log.Info("activated", "revision", r.State.Plan.GetRevision(), "live", r.State.Plan.GetLive().GetHash())
	}
	r.State.Applied = true
	return r.Save()
}

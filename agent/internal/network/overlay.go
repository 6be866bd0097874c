package network

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// networkPatience is how long a network binary may run with nothing to show in HNS. Its work may have been
// deleted before the agent saw it, and neither flanneld nor kube-proxy would notice.
const networkPatience = 10 * time.Minute

// Reconcile does the steps that each boot, and each change to HNS, calls for again.
// They count as a repair only when they stop a service.
func (r *Reconciler) Reconcile(ctx context.Context, plan *casementv1.Plan) error {
	return errors.Join(r.ReconcileOverlay(ctx, plan), r.applier.EnsureRoutes(ctx, plan.GetHostRoutes()))
}

// Try lets an activation go on without the network. The resident agent keeps trying.
func (r *Reconciler) Try(ctx context.Context) error {
	if err := r.Reconcile(ctx, r.State.Active()); err != nil {
		r.Log.Warn("the network is not set up yet", "error", err)
	}
	return nil
}

// ReconcileOverlay keeps the templates on disk only while the network is up. With no CNI config the
// Node is not Ready, so no pod starts before it can have a network.
func (r *Reconciler) ReconcileOverlay(ctx context.Context, plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	if overlay == nil {
		return nil
	}
	mode, err := r.mode(overlay.GetMode())
	if err != nil {
		return err
	}
	var status Status
	if err = mode.Prepare(r.HNS, overlay); err == nil {
		status, err = r.observeNetwork(mode, plan)
	}
	switch {
	case err == nil:
		return r.networkFound(ctx, plan, status)
	case errors.Is(err, fs.ErrNotExist):
		return r.networkMissing(ctx, plan, mode.Maker(plan))
	case r.networkWasUp():
		return err // HNS does not answer, which says nothing of the network.
	}
	return errors.Join(err, r.removeTemplates(overlay))
}

// observeNetwork counts as missing a network from an earlier boot that its maker is about to replace.
func (r *Reconciler) observeNetwork(mode Mode, plan *casementv1.Plan) (Status, error) {
	status, err := mode.Observe(r.HNS, plan.GetOverlay())
	if err == nil && mode.Maker(plan).ReplacesAtBoot && !r.networkWasUp() && status.ID == r.State.NetworkID {
		err = fs.ErrNotExist
	}
	return status, err
}

func (r *Reconciler) networkWasUp() bool { return r.State.NetworkUpIn == r.Info.BootID }

// networkReplaced is false where the state has no ID, as when the network came up under WMCO.
func (r *Reconciler) networkReplaced(status Status) bool {
	return r.networkWasUp() && r.State.NetworkID != "" && r.State.NetworkID != status.ID
}

func (r *Reconciler) networkFound(ctx context.Context, plan *casementv1.Plan, status Status) error {
	if r.networkReplaced(status) {
		if r.RepairPaused() {
			return nil
		}
		if err := r.supervisor.StopBecause(ctx, findProxy(plan).GetName(), "whose HNS network has been made again"); err != nil {
			return err
		}
	}
	for _, template := range plan.GetOverlay().GetTemplates() {
		content, err := r.render(template, status)
		if err != nil {
			return err
		}
		if err := r.applier.WriteGenerated(template.GetPath(), content); err != nil {
			return err
		}
	}
	r.State.NetworkUpIn = r.Info.BootID
	r.State.NetworkID = status.ID
	return r.Save()
}

// render fails while a file to copy is being replaced, which leaves the last copy as it is.
func (r *Reconciler) render(template *casementv1.File, status Status) ([]byte, error) {
	source := template.GetCopyOf()
	if source == "" {
		return status.Fill(template.GetContent()), nil
	}
	content, err := r.Disk.Read(source, maxCNIConfig)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", source, err)
	}
	if !json.Valid(content) {
		return nil, fmt.Errorf("%s is not JSON", source)
	}
	return content, nil
}

// networkMissing stops the services that a lost network leaves useless. The starter brings them back, in order.
func (r *Reconciler) networkMissing(ctx context.Context, plan *casementv1.Plan, maker Maker) error {
	if err := r.removeTemplates(plan.GetOverlay()); err != nil || r.RepairPaused() {
		return err
	}
	if !r.networkWasUp() {
		if service := plan.GetOverlay().GetService(); r.supervisor.Uptime(service) > networkPatience {
			return r.supervisor.StopBecause(ctx, service, "which has made no HNS network")
		}
		return nil
	}
	for _, name := range []string{findProxy(plan).GetName(), maker.Service} {
		if err := r.supervisor.StopBecause(ctx, name, "whose HNS network is gone"); err != nil {
			return err
		}
	}
	r.State.ForgetNetwork()
	return r.Save()
}

func (r *Reconciler) removeTemplates(overlay *casementv1.Overlay) error {
	for _, template := range overlay.GetTemplates() {
		if err := r.Disk.RemoveWritten(template.GetPath()); err != nil {
			return err
		}
	}
	return nil
}

// Up returns nil if the network exists, and the files that follow from it are this boot's.
// Its error is in words that follow the name of a service.
func (r *Reconciler) Up(plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	mode, err := r.mode(overlay.GetMode())
	if err != nil {
		return fmt.Errorf("cannot run: %w", err)
	}
	status, err := r.observeNetwork(mode, plan)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	up := err == nil && r.networkWasUp() && !r.networkReplaced(status)
	for _, template := range overlay.GetTemplates() {
		if exists, _ := r.Disk.Exists(template.GetPath()); exists {
			continue
		}
		up = false
		if _, renderErr := r.render(template, status); err == nil && renderErr != nil {
			return fmt.Errorf("waits for a CNI config from %s: %w", mode.Maker(plan).Name, renderErr)
		}
	}
	if !up {
		return fmt.Errorf("waits for the HNS network %s, which %s makes", overlay.GetNetwork(), mode.Maker(plan).Name)
	}
	return nil
}

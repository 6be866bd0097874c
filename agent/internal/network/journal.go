package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/internal/local"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ClaimNetworks journals the networks before any service can make them, or anything on them.
func (r *Reconciler) ClaimNetworks(overlay *casementv1.Overlay) {
	journal := &r.State.Journal
	for _, name := range overlay.GetNetworks() {
		if !slices.Contains(journal.Networks, name) {
			journal.Networks = append(journal.Networks, name)
		}
	}
	if name := overlay.GetNetwork(); name != "" && !slices.Contains(journal.Networks, name) {
		if journal.SharedNetworks == nil {
			journal.SharedNetworks = map[string]string{}
		}
		journal.SharedNetworks[name] = overlay.GetEndpoint()
	}
	if last := r.State.Plan.Plan; last != nil && last.GetOverlay().GetNetwork() != overlay.GetNetwork() {
		r.State.ForgetNetwork()
	}
}

// Drop deletes the journal's HNS objects and routes that a plan, which may be nil, does not have.
func (r *Reconciler) Drop(ctx context.Context, plan *casementv1.Plan) error {
	journal := &r.State.Journal
	for name, theirEndpoint := range journal.SharedNetworks {
		if name == plan.GetOverlay().GetNetwork() {
			continue
		}
		if err := r.leaveSharedNetwork(name, theirEndpoint); err != nil {
			return fmt.Errorf("leaving the HNS network %s: %w", name, err)
		}
		delete(journal.SharedNetworks, name)
	}
	for _, name := range journal.Networks {
		if slices.Contains(plan.GetOverlay().GetNetworks(), name) {
			continue
		}
		if err := r.deleteNetwork(name); err != nil {
			return fmt.Errorf("deleting the HNS network %s: %w", name, err)
		}
		journal.Networks = local.Without(journal.Networks, name)
		r.Changed("deleted the HNS network %s", name)
	}
	return r.applier.RouteList().Drop(ctx, plan.GetHostRoutes())
}

// leaveSharedNetwork deletes nothing once another kube-proxy runs: that one has replaced ours' load balancers and uses its endpoints.
func (r *Reconciler) leaveSharedNetwork(name, theirEndpoint string) error {
	if rival, err := r.rivalProxy(); rival != nil || err != nil {
		return err
	}
	if err := DeleteProxyObjects(r.HNS, name, theirEndpoint); err != nil {
		return err
	}
	r.Changed("deleted kube-proxy's load balancers and endpoints on the HNS network %s", name)
	return nil
}

func (r *Reconciler) deleteNetwork(name string) error {
	if err := DeleteProxyObjects(r.HNS, name, ""); err != nil {
		return err
	}
	if err := r.HNS.DeleteNetwork(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

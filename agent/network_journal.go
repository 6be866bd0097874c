package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/internal/network"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// claimNetworks journals the networks before any service can make them, or anything on them.
func (a *agent) claimNetworks(overlay *casementv1.Overlay) {
	journal := &a.state.Journal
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
	if last := a.state.Plan.Plan; last != nil && last.GetOverlay().GetNetwork() != overlay.GetNetwork() {
		a.state.ForgetNetwork()
	}
}

// dropNetwork deletes the journal's HNS objects and routes that a plan, which may be nil, does not have.
func (a *agent) dropNetwork(ctx context.Context, plan *casementv1.Plan) error {
	journal := &a.state.Journal
	for name, theirEndpoint := range journal.SharedNetworks {
		if name == plan.GetOverlay().GetNetwork() {
			continue
		}
		if err := a.leaveSharedNetwork(name, theirEndpoint); err != nil {
			return fmt.Errorf("leaving the HNS network %s: %w", name, err)
		}
		delete(journal.SharedNetworks, name)
	}
	for _, name := range journal.Networks {
		if slices.Contains(plan.GetOverlay().GetNetworks(), name) {
			continue
		}
		if err := a.deleteNetwork(name); err != nil {
			return fmt.Errorf("deleting the HNS network %s: %w", name, err)
		}
		journal.Networks = without(journal.Networks, name)
		a.did("deleted the HNS network %s", name)
	}
	return a.routes().drop(ctx, plan.GetHostRoutes())
}

// leaveSharedNetwork deletes nothing once another kube-proxy runs: that one has replaced ours' load balancers and uses its endpoints.
func (a *agent) leaveSharedNetwork(name, theirEndpoint string) error {
	if rival, err := a.rivalProxy(); rival != nil || err != nil {
		return err
	}
	if err := network.DeleteProxyObjects(a.HNS, name, theirEndpoint); err != nil {
		return err
	}
	a.did("deleted kube-proxy's load balancers and endpoints on the HNS network %s", name)
	return nil
}

func (a *agent) deleteNetwork(name string) error {
	if err := network.DeleteProxyObjects(a.HNS, name, ""); err != nil {
		return err
	}
	if err := a.HNS.DeleteNetwork(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Package hybridoverlay is OVN-Kubernetes' network mode: hybrid-overlay-node makes the networks, and the agent the source VIP.
package hybridoverlay

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/network"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Mode implements network.Mode.
type Mode struct{}

// Validate implements network.Mode.
func (Mode) Validate(plan *casementv1.Plan) error {
	if plan.GetOverlay().GetEndpoint() == "" {
		return errors.New("the overlay lacks its endpoint")
	}
	return network.ValidateOwned(plan)
}

// Prepare makes the host's endpoint, which HNS forgets at each boot.
func (Mode) Prepare(hns host.HNS, overlay *casementv1.Overlay) error {
	if _, err := network.Read(hns, overlay.GetNetwork()); err != nil {
		return err
	}
	_, err := hns.Endpoint(overlay.GetNetwork(), overlay.GetEndpoint())
	if errors.Is(err, fs.ErrNotExist) {
		err = hns.AddHostEndpoint(overlay.GetNetwork(), overlay.GetEndpoint())
	}
	if err != nil {
		return fmt.Errorf("making the HNS endpoint %s: %w", overlay.GetEndpoint(), err)
	}
	return nil
}

// Observe implements network.Mode.
func (Mode) Observe(hns host.HNS, overlay *casementv1.Overlay) (network.Status, error) {
	status, err := network.Read(hns, overlay.GetNetwork())
	if err != nil {
		return status, err
	}
	address, err := hns.Endpoint(overlay.GetNetwork(), overlay.GetEndpoint())
	if err == nil {
		err = status.SetSourceVIP(address)
	}
	return status, err
}

// Maker implements network.Mode.
func (Mode) Maker(plan *casementv1.Plan) network.Maker { return network.OwnMaker(plan) }

// Tolerates everything: what a host has before this mode is WMCO's, which the migration takes over.
func (Mode) Tolerates(network.Finding) bool { return true }

// Package flannel is the network mode in which the plan's flanneld makes a VXLAN network.
package flannel

import (
	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/network"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Mode implements network.Mode.
type Mode struct{}

// Validate implements network.Mode.
func (Mode) Validate(plan *casementv1.Plan) error { return network.ValidateOwned(plan) }

// Prepare has nothing to do: kube-proxy makes the source VIP's endpoint itself.
func (Mode) Prepare(host.HNS, *casementv1.Overlay) error { return nil }

// Observe takes the address after the gateway's for the source VIP.
func (Mode) Observe(hns host.HNS, overlay *casementv1.Overlay) (network.Status, error) {
	status, err := network.Read(hns, overlay.GetNetwork())
	if err != nil {
		return status, err
	}
	gateway := status.Subnet.Masked().Addr().Next()
	status.SourceVIP = gateway.Next()
	return status, nil
}

// Maker implements network.Mode.
func (Mode) Maker(plan *casementv1.Plan) network.Maker { return network.OwnMaker(plan) }

// Tolerates nothing, since Casement brings every part.
func (Mode) Tolerates(network.Finding) bool { return false }

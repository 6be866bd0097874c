// Package calico is the network mode in which Calico's DaemonSet makes the network, and the agent only reads it.
package calico

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Mode implements network.Mode.
type Mode struct{}

// Validate refuses what would make the agent and Calico fight.
func (Mode) Validate(plan *casementv1.Plan) error {
	overlay := plan.GetOverlay()
	if overlay.GetNetwork() == "" || overlay.GetEndpoint() == "" || plan.GetKubelet() == nil {
		return errors.New("the overlay lacks its network, its endpoint or a kubelet")
	}
	if overlay.GetService() != "" || len(overlay.GetNetworks()) > 0 {
		return errors.New("the overlay claims networks that are Calico's")
	}
	for _, service := range plan.GetServices() {
		if strings.EqualFold(service.GetName(), "kube-proxy") {
			return errors.New("a service named kube-proxy would be deleted each time that Calico's pod starts")
		}
	}
	return nil
}

// Prepare has nothing to do.
func (Mode) Prepare(host.HNS, *casementv1.Overlay) error { return nil }

// Observe takes Calico's endpoint for the source VIP. A new endpoint makes it a new network.
func (Mode) Observe(hns host.HNS, overlay *casementv1.Overlay) (network.Status, error) {
	status, err := network.Read(hns, overlay.GetNetwork())
	if err != nil {
		return status, err
	}
	endpoints, err := hns.Endpoints()
	if err != nil {
		return status, fmt.Errorf("reading the HNS endpoints: %w", err)
	}
	for _, endpoint := range endpoints {
		if endpoint.NetworkID == status.ID && endpoint.Name == overlay.GetEndpoint() {
			status.ID = endpoint.ID
			err := status.SetSourceVIP(endpoint.Address)
			return status, err
		}
	}
	return status, fmt.Errorf("the HNS endpoint %s: %w", overlay.GetEndpoint(), fs.ErrNotExist)
}

// Maker names the kubelet's service because Calico's pod sets the network up again whenever it sees a new kubelet process.
func (Mode) Maker(plan *casementv1.Plan) network.Maker {
	return network.Maker{Name: "Calico's DaemonSet", Service: plan.GetKubelet().GetService(), ReplacesAtBoot: true}
}

// Tolerates what the DaemonSet makes. Calico as a Windows service is a manual install.
func (Mode) Tolerates(found network.Finding) bool {
	switch found.Kind {
	case network.Process:
		return strings.EqualFold(winpath.Base(found.Name), "calico-node.exe")
	case network.CNIConfig:
		return found.Plugin == "calico"
	case network.HNSNetwork:
		return found.Name == "Calico"
	}
	return false
}

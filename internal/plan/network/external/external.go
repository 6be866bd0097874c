// Package external is the network mode in which HostProcess DaemonSets bring the CNI plugin and kube-proxy.
package external

import "github.com/casement-project/casement/internal/plan/network"

// Mode implements network.Mode.
type Mode struct{}

// Plan adds nothing.
func (Mode) Plan(network.Inputs, network.Payload) (network.Setup, error) { return network.Setup{}, nil }

// Package calico is the network mode in which Calico's DaemonSet makes the network and Casement runs kube-proxy.
package calico

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/plan/part"
)

// The names that Calico gives its HNS objects.
const (
	hnsNetwork  = "Calico"
	hnsEndpoint = "Calico_ep"
)

// Calico's CNI config outlasts a boot, and is written again before the network is. A runtime that read it where it is would
// call the node Ready too soon, so it reads a copy that exists only while the network does.
var cniConfig = part.File{Path: network.CNIConfDir + `\10-calico.conflist`, CopyOf: `C:\etc\cni\net.d\10-calico.conflist`}

// Mode implements network.Mode.
type Mode struct{}

// Plan lists no network as ours, so the agent only watches Calico's.
func (Mode) Plan(in network.Inputs, payload network.Payload) (network.Setup, error) {
	proxy, proxyConfig, err := network.KubeProxy(in, payload, hnsNetwork)
	if err != nil {
		return network.Setup{}, err
	}
	return network.Setup{
		CNIConfDir: network.CNIConfDir,
		Services:   []part.Service{proxy},
		Overlay: &part.Overlay{
			Mode:      string(v1alpha1.NetworkCalico),
			Network:   hnsNetwork,
			Endpoint:  hnsEndpoint,
			Templates: []part.File{proxyConfig, cniConfig},
		},
	}, nil
}

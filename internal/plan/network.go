package plan

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/plan/network/calico"
	"github.com/casement-project/casement/internal/plan/network/external"
	"github.com/casement-project/casement/internal/plan/network/flannel"
	"github.com/casement-project/casement/internal/plan/network/hybridoverlay"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

var networkModes = map[v1alpha1.NetworkMode]network.Mode{
	v1alpha1.NetworkExternal:      external.Mode{},
	v1alpha1.NetworkCalico:        calico.Mode{},
	v1alpha1.NetworkFlannel:       flannel.Mode{},
	v1alpha1.NetworkHybridOverlay: hybridoverlay.Mode{},
}

// NetworkMode is the mode that the revision was planned in.
func (r *Revision) NetworkMode() v1alpha1.NetworkMode {
	if r.Overlay == nil {
		return v1alpha1.NetworkExternal
	}
	return cmp.Or(v1alpha1.NetworkMode(r.Overlay.Mode), v1alpha1.NetworkHybridOverlay)
}

// HasCustomVXLANPort reports whether the revision's overlay uses another port than Windows' own.
func (r *Revision) HasCustomVXLANPort() bool { return hybridoverlay.HasCustomPort(r.Services) }

// takeNetwork keeps what the mode does not use out of the inputs, so that changing it drains nothing.
func (in *Inputs) takeNetwork(cluster Cluster) {
	if in.Network == v1alpha1.NetworkFlannel {
		in.Flannel = cluster.Flannel
		return
	}
	in.Payload.Flanneld, in.Payload.CNIPlugins = nil, nil
	if in.Network != v1alpha1.NetworkCalico {
		in.Payload.KubeProxy = nil
	}
}

func (in Inputs) networkSettings() network.Settings {
	if o := in.OpenShift; o != nil && in.Network == v1alpha1.NetworkHybridOverlay {
		return network.Settings{ServiceCIDRs: []string{o.ServiceNetwork}, VXLANPort: o.VXLANPort}
	}
	return in.Flannel
}

// Downloads lists what a pool's hosts download, with no cluster to ask. mode and kubelet are for a pool that names none.
func Downloads(spec v1alpha1.PoolSpec, mode v1alpha1.NetworkMode, kubelet string) ([]*casementv1.Component, error) {
	// No download depends on the cluster's address ranges.
	anyRanges := network.Settings{PodCIDR: "0.0.0.0/0", ServiceCIDRs: []string{"0.0.0.0/0"}}
	in, err := NewInputs(spec, Cluster{Network: mode, Flannel: anyRanges}, kubelet)
	if err != nil {
		return nil, err
	}
	revision, err := Resolve(in)
	if errors.Is(err, errNoKubeProxyVersion) && spec.Network.Mode == "" {
		return Downloads(spec, v1alpha1.NetworkExternal, kubelet) // Such a pool can be in no other mode.
	}
	if err != nil {
		return nil, err
	}
	return revision.Downloads(), nil
}

// plannedNetwork is a mode's setup, with the downloads that it asked for.
type plannedNetwork struct {
	network.Setup
	components []Component
}

func planNetwork(in Inputs, dirs layout) (plannedNetwork, error) {
	mode, known := networkModes[in.Network]
	if !known {
		return plannedNetwork{}, fmt.Errorf("spec.network.mode %q is not one that this release knows", in.Network)
	}
	payload := &networkPayload{given: in.Payload, dirs: dirs}
	setup, err := mode.Plan(network.Inputs{
		APIServer: in.APIServer, ProxyEnv: in.proxyEnv(), Settings: in.networkSettings(), DSRIsDefault: in.onByDefault(winDSRSince),
	}, payload)
	return plannedNetwork{Setup: setup, components: payload.added.Components}, err
}

func (n plannedNetwork) add(r *Revision, _ Inputs, _ layout) error {
	r.Components = append(r.Components, n.components...)
	r.Folders = append(r.Folders, n.Folders...)
	r.Files = append(r.Files, n.Files...)
	r.Services = append(r.Services, n.Services...)
	r.FirewallRules = append(r.FirewallRules, n.FirewallRules...)
	r.Overlay = n.Overlay
	return nil
}

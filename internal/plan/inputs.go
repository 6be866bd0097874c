package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
)

// Inputs are all that people and the cluster contribute to a revision.
// While their Key stays the same a pool keeps its stored revision, so new defaults in Casement roll nothing.
type Inputs struct {
	Payload   v1alpha1.Payload      `json:"payload,omitzero"`
	Kubelet   json.RawMessage       `json:"kubelet,omitempty"`
	Proxy     v1alpha1.Proxy        `json:"proxy,omitzero"`
	Network   v1alpha1.NetworkMode  `json:"network,omitempty"`
	Host      v1alpha1.HostSettings `json:"host,omitzero"`
	Exporter  bool                  `json:"exporter,omitempty"`
	APIServer string                `json:"apiServer,omitempty"`
	DNS       []string              `json:"dns,omitempty"`
	Domain    string                `json:"domain,omitempty"`
	OpenShift *OpenShift            `json:"openShift,omitempty"`
	// Flannel is set in that mode alone.
	Flannel network.Settings `json:"flannel,omitzero"`
	// Registration is the pool's nodeRegistration.
	Registration v1alpha1.NodeRegistration `json:"registration,omitzero"`
	// HostSettings stands in for Host's files and registry values.
	HostSettings HostSettings `json:"hostSettings,omitzero"`
	// Scripts stands in for Host's.
	Scripts []Script `json:"scripts,omitempty"`
	// Corrections names what an earlier release planned wrongly for these inputs, so that only such a pool gets a new Key.
	Corrections []string `json:"corrections,omitempty"`

	// salt goes into a new revision's name but not into the Key, so a Secret restored from a backup rolls nothing.
	salt string
	// serverVersion is not in the Key either, so upgrading the control plane rolls nothing.
	serverVersion string
	// ranges are not in the Key, so that only one that a stored revision would send to the proxy rolls a pool.
	ranges   Ranges
	contents FileContents
}

// NewInputs gathers the inputs. defaultKubelet is the version for a pool that names no kubelet.
func NewInputs(spec v1alpha1.PoolSpec, cluster Cluster, defaultKubelet string) (Inputs, error) {
	kubelet, err := canonical(spec.Kubelet)
	if err != nil {
		return Inputs{}, fmt.Errorf("spec.kubelet: %w", err)
	}
	in := Inputs{
		Payload:   *spec.Payload.DeepCopy(),
		Kubelet:   kubelet,
		Network:   cmp.Or(spec.Network.Mode, cluster.Network, v1alpha1.NetworkExternal),
		Host:      spec.Host,
		Exporter:  spec.Exporter != nil,
		APIServer: cluster.APIServer,
		DNS:       cluster.DNS,
		Domain:    cluster.Domain,

		serverVersion: cluster.Version,
		ranges:        cluster.Ranges,
	}
	in.takeRegistration(spec.NodeRegistration)
	in.SetHostSettings(spec.Host, nil)
	if needsOwnTemp(in.Host) {
		in.Corrections = append(in.Corrections, "host-directories")
	}
	if in.Proxy, err = mergeProxy(spec.Proxy, cluster.Proxy); err != nil {
		return Inputs{}, err
	}
	in.Payload.Credentials = nil          // Only configurators get them.
	in.Payload.FollowControlPlane = false // It acts only through defaultKubelet.
	if in.Payload.Kubelet == nil {
		in.Payload.Kubelet = &v1alpha1.Download{}
	}
	if k := in.Payload.Kubelet; k.Version == "" && k.URL == "" {
		k.Version = defaultKubelet
	}
	if !in.Exporter {
		in.Payload.Exporter = nil
	}
	in.takeNetwork(cluster)
	in.takeOpenShift(spec, cluster)
	// Last, since the steps above take out downloads that the pool does not use.
	if namesNoRelease(in.Payload) {
		in.Corrections = append(in.Corrections, "version-suffix")
	}
	return in, nil
}

// Key is a digest of the inputs.
func (in Inputs) Key() string { return digest(in) }

// canonical makes equal settings equal bytes, whatever their order and spacing.
func canonical(raw *runtime.RawExtension) (json.RawMessage, error) {
	if raw == nil || len(raw.Raw) == 0 {
		return nil, nil
	}
	var fields map[string]any // Free-form until it is merged and checked.
	decoder := json.NewDecoder(strings.NewReader(string(raw.Raw)))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil || len(fields) == 0 {
		return nil, err
	}
	return json.Marshal(fields)
}

// proxyEnv is the proxy as services take it.
func (in Inputs) proxyEnv() []string {
	var env []string
	for _, v := range [][2]string{{"HTTP_PROXY", in.Proxy.HTTPProxy}, {"HTTPS_PROXY", in.Proxy.HTTPSProxy}, {"NO_PROXY", in.noProxy()}} {
		if v[1] != "" {
			env = append(env, v[0]+"="+v[1])
		}
	}
	return env
}

package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/plan/network"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func resolveOnFlannel(t *testing.T, pool string) (key string, r *plan.Revision, err error) {
	t.Helper()
	cluster := plainCluster
	cluster.Flannel = network.Settings{PodCIDR: "198.19.0.0/16", ServiceCIDRs: []string{"198.18.0.0/24", "198.18.1.0/24"}, VNI: 4097}
	in, err := plan.NewInputs(poolFrom(t, pool), cluster, cluster.Version)
	if err != nil {
		t.Fatal(err)
	}
	r, err = plan.Resolve(in)
	return in.Key(), r, err
}

// A changed key would drain every node in that mode when Casement is upgraded, so never edit one.
func TestInputKeysOfTheNetworkModesArePinned(t *testing.T) {
	for pool, want := range map[string]string{
		`network: {mode: flannel}`: "29d2ae8a0f8b",
		`network: {mode: calico}`:  "7ecfd5874994",
		`{network: {mode: calico}, payload: {flanneld: {version: 0.28.9}}}`: "7ecfd5874994",
		`payload: {kubeProxy: {version: v1.35.0}}`:                          "bc3b702d8535",
	} {
		if key, _, err := resolveOnFlannel(t, pool); err != nil || key != want {
			t.Errorf("%s: got key %s and %v, want %s", pool, key, err, want)
		}
	}
}

func TestFlannelsPlanIsFilledInForTheHostAndTheCluster(t *testing.T) {
	_, r, err := resolveOnFlannel(t, `{network: {mode: flannel}, payload: {mirror: "file:///payload"}}`)
	if err != nil {
		t.Fatal(err)
	}
	p := plan.Render(r, nil, plan.Host{NodeName: "win-1", NodeIP: "192.0.2.7"})
	flanneld := p.GetServices()[2]
	if !slices.Contains(flanneld.GetArgs(), "--iface=192.0.2.7") || !slices.Contains(flanneld.GetEnv(), "NODE_NAME=win-1") {
		t.Errorf("flanneld is %v", flanneld)
	}
	isVXLAN := func(r *casementv1.FirewallRule) bool { return r.GetProtocol() == "UDP" && r.GetPort() == 4789 }
	if !slices.ContainsFunc(p.GetFirewallRules(), isVXLAN) {
		t.Errorf("the firewall rules are %v", p.GetFirewallRules())
	}
	for i, wants := range [][]string{
		{`"flannel.4097"`, `"bindAddress": "192.0.2.7"`, `"win-1"`, `"enableDSR": true`},
		{`"flannel.4097"`, `["198.19.0.0/16", "198.18.0.0/24", "198.18.1.0/24"]`, `"DestinationPrefix": "198.18.1.0/24"`, `"loopbackDSR": true`},
	} {
		content := p.GetOverlay().GetTemplates()[i].GetContent()
		if !json.Valid(content) || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(string(content), want) }) {
			t.Errorf("want JSON with %q, got\n%s", wants, content)
		}
	}
	for _, c := range r.Components {
		if !strings.HasPrefix(c.URL, "file:///payload/") || c.SHA256 == "" && !strings.HasPrefix(c.SHA256URL, "file:///payload/") {
			t.Errorf("%+v is not mirrored and checked", c)
		}
	}
}

func TestKubeProxyFollowsTheKubeletAndNamesAGateOnlyWhereItIsOff(t *testing.T) {
	for version, gated := range map[string]bool{"v1.32.9": true, "v1.33.0": false} {
		_, r := revisionOf(t, poolFrom(t, `{network: {mode: calico}, payload: {kubelet: {version: `+version+`}}}`))
		config := r.Overlay.Templates[0].Content
		if !strings.Contains(r.Components[2].URL, version+"/bin/windows/amd64/kube-proxy.exe") || !json.Valid([]byte(config)) ||
			strings.Contains(config, "WinDSR") != gated || r.HasService("kube-proxy") {
			t.Errorf("%s: kube-proxy comes from %s, with\n%s", version, r.Components[2].URL, config)
		}
	}
}

func TestADownloadThatCannotBeFoundOrCheckedIsRefused(t *testing.T) {
	for payload, cause := range map[string]string{
		`{flanneld: {version: 0.28.11}}`:                        "spec.payload.flanneld needs sha256",
		`{kubelet: {url: "https://files.test/k", sha256: "0"}}`: "spec.payload.kubeProxy",
	} {
		_, _, err := resolveOnFlannel(t, `{network: {mode: flannel}, payload: `+payload+`}`)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", payload, err, cause)
		}
	}
}

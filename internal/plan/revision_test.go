package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/runtime"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

var plainCluster = plan.Cluster{Version: "v1.35.2", APIServer: "https://api.test:6443", DNS: []string{"192.0.2.10"}, Domain: "cluster.local"}

func poolFrom(t *testing.T, text string) (spec v1alpha1.PoolSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func revisionOf(t *testing.T, spec v1alpha1.PoolSpec) (key string, r *plan.Revision) {
	t.Helper()
	in, err := plan.NewInputs(spec, plainCluster, plainCluster.Version)
	if err == nil {
		r, err = plan.Resolve(in)
	}
	if err != nil {
		t.Fatal(err)
	}
	return in.Key(), r
}

func fileNamed(t *testing.T, files []plan.File, suffix string) plan.File {
	t.Helper()
	i := slices.IndexFunc(files, func(f plan.File) bool { return strings.HasSuffix(f.Path, suffix) })
	if i < 0 {
		t.Fatalf("no file ends in %s", suffix)
	}
	return files[i]
}

const fullPool = `
payload:
  kubelet: {version: v1.35.0, url: "https://files.test/kubelet.exe", sha256: "AB00000000000000000000000000000000000000000000000000000000000000"}
  containerd: {version: 1.7.30}
  mirror: file:///payload
  pauseImage: images.test/pause:1
kubelet: {maxPods: 42, evictionHard: {memory.available: 1Gi}}
proxy: {httpsProxy: "http://proxy.test:3128", noProxy: .test}
host: {dataRoot: 'D:\k8s', defenderExclusions: true}
exporter: {}
`

// A changed key drains every node of such a pool when Casement is upgraded, so edit one only for an entry in Inputs.Corrections.
// A revision's name may change with a new default: pools keep the revision that they stored under the key.
func TestInputKeysAndRevisionNamesArePinned(t *testing.T) {
	for name, c := range map[string]struct{ pool, key, revision string }{
		"empty": {"{}", "bc3b702d8535", "79de10ca69dc"},
		"full":  {fullPool, "7e6d2703672b", "7818c0cfc9b7"},
	} {
		if key, r := revisionOf(t, poolFrom(t, c.pool)); key != c.key || r.Name != c.revision {
			t.Errorf("the %s pool has key %s and revision %s, want %s and %s", name, key, r.Name, c.key, c.revision)
		}
	}
}

func TestOnlyWhatNeedsADrainChangesTheKey(t *testing.T) {
	base, _ := revisionOf(t, v1alpha1.PoolSpec{})
	for pool, drains := range map[string]bool{
		`kubelet: {maxPods: 42}`:                           true,
		`payload: {kubelet: {version: v1.35.1}}`:           true,
		`proxy: {httpProxy: "http://proxy.test"}`:          true,
		`host: {dataRoot: "D:"}`:                           true,
		`exporter: {}`:                                     true,
		`kubelet: {}`:                                      false,
		`payload: {kubelet: {version: v1.35.2}}`:           false,
		`payload: {followControlPlane: true}`:              false,
		`payload: {exporter: {version: 0.30.0}}`:           false,
		`network: {mode: external}`:                        false,
		`registries: [{host: a.test, mirrors: [b.test]}]`:  false,
		`{labels: {a: b}, rollout: {maxUnavailable: 50%}}`: false,
	} {
		if key, _ := revisionOf(t, poolFrom(t, pool)); (key != base) != drains {
			t.Errorf("%s: drains is %t, want %t", pool, key != base, drains)
		}
	}
	a, _ := revisionOf(t, v1alpha1.PoolSpec{Kubelet: &runtime.RawExtension{Raw: []byte(`{"maxPods":42,"podsPerCore":4}`)}})
	b, _ := revisionOf(t, v1alpha1.PoolSpec{Kubelet: &runtime.RawExtension{Raw: []byte(`{ "podsPerCore": 4, "maxPods": 42 }`)}})
	if a != b {
		t.Error("the order of kubelet settings changes the key")
	}
}

func TestKubeletSettingsAreMergedAsJSON(t *testing.T) {
	_, r := revisionOf(t, poolFrom(t, `kubelet: {serializeImagePulls: true, maxOpenFiles: 9007199254740993, systemReserved: {memory: 4Gi, cpu: null}}`))
	var config kubeletconfig.KubeletConfiguration
	if err := yaml.UnmarshalStrict([]byte(fileNamed(t, r.Files, "kubelet.json").Content), &config); err != nil {
		t.Fatal(err)
	}
	reserved, _ := json.Marshal(config.SystemReserved)
	if !*config.SerializeImagePulls || *config.CgroupsPerQOS || config.MaxOpenFiles != 9007199254740993 ||
		string(reserved) != `{"ephemeral-storage":"1Gi","memory":"4Gi"}` || !slices.Equal(config.ClusterDNS, plainCluster.DNS) {
		t.Errorf("got\n%s", fileNamed(t, r.Files, "kubelet.json").Content)
	}
}

func TestUsersTextStaysTextInConfigsAndCommandLines(t *testing.T) {
	const image = "images.test/pause\"\n[evil]\nx = \"${NODE_NAME}\\"
	_, r := revisionOf(t, v1alpha1.PoolSpec{Payload: v1alpha1.Payload{PauseImage: image}, Host: v1alpha1.HostSettings{DataRoot: `D:\a b & c`}})
	var config struct {
		Root    string
		Plugins map[string]struct {
			Pinned struct{ Sandbox string } `toml:"pinned_images"`
		}
	}
	if err := toml.Unmarshal([]byte(fileNamed(t, r.Files, "containerd.toml").Content), &config); err != nil {
		t.Fatal(err)
	}
	if got := config.Plugins["io.containerd.cri.v1.images"].Pinned.Sandbox; got != image || config.Root != `D:\a b & c\containerd\root` {
		t.Errorf("containerd would read the image %q and the root %q", got, config.Root)
	}
	args := plan.Render(r, nil, plan.Host{NodeName: "${NODE_IP}", NodeIP: "192.0.2.1"}).GetServices()[1].GetArgs()
	if !slices.Contains(args, "--hostname-override=${NODE_IP}") || !slices.Contains(args, `--root-dir=D:\a b & c\kubelet`) {
		t.Errorf("the kubelet's arguments are %q", args)
	}
}

func TestAComponentsDirectoryFollowsItsContentNotItsAddress(t *testing.T) {
	dir := func(url, sum string) string {
		_, r := revisionOf(t, v1alpha1.PoolSpec{Payload: v1alpha1.Payload{Kubelet: &v1alpha1.Download{URL: url, SHA256: strings.Repeat(sum, 64)}}})
		return r.Components[1].Folder
	}
	if first := dir("https://a.test/k", "a"); first != dir("https://b.test/k", "A") || first == dir("https://a.test/k", "b") {
		t.Errorf("%s does not depend on the digest alone", first)
	}
}

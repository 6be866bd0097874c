package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// resolveOnAzure plans a pool on OpenShift, on the platform that runs every service.
func resolveOnAzure(t *testing.T, serverVersion, pool string) (key string, r *plan.Revision) {
	t.Helper()
	cluster := plainCluster
	cluster.Version, cluster.Network = serverVersion, v1alpha1.NetworkHybridOverlay
	cluster.OpenShift = &plan.OpenShift{Platform: plan.PlatformAzure, ServiceNetwork: "198.18.0.0/16"}
	spec := poolFrom(t, pool)
	spec.Payload.WMCO = "file:///wmco"
	in, err := plan.NewInputs(spec, cluster, serverVersion)
	if err == nil {
		r, err = plan.Resolve(in)
	}
	if err != nil {
		t.Fatal(err)
	}
	return in.Key(), r
}

func serviceNamed(t *testing.T, r *plan.Revision, name string) plan.Service {
	t.Helper()
	i := slices.IndexFunc(r.Services, func(s plan.Service) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("there is no service %s", name)
	}
	return r.Services[i]
}

// valueAfter is empty if no word has the prefix.
func valueAfter(words []string, prefix string) string {
	for _, word := range words {
		if value, found := strings.CutPrefix(word, prefix); found {
			return value
		}
	}
	return ""
}

func containerdDirs(t *testing.T, r *plan.Revision) (dirs struct{ State, Temp string }) {
	t.Helper()
	if err := toml.Unmarshal([]byte(fileNamed(t, r.Files, "containerd.toml").Content), &dirs); err != nil {
		t.Fatal(err)
	}
	return dirs
}

func TestCSIProxyAcceptsTheKubeletsDirectory(t *testing.T) {
	for pool, want := range map[string]string{`{}`: "", `host: {dataRoot: 'D:\k8s'}`: `D:\k8s\kubelet`} {
		_, r := resolveOnAzure(t, "v1.34.3", pool)
		if got := valueAfter(serviceNamed(t, r, "csi-proxy").Args, "--kubelet-path="); got != want {
			t.Errorf("%s: csi-proxy is given %q, want %q", pool, got, want)
		}
	}
}

func TestLayersAreUnpackedInContainerdsDirectoryWhereThatIsMovedOrNotScanned(t *testing.T) {
	for pool, want := range map[string]string{
		`{}`:                               "",
		`host: {dataRoot: 'C:\'}`:          "",
		`host: {defenderExclusions: true}`: `C:\ProgramData\containerd\tmp`,
		`host: {dataRoot: 'D:\k8s'}`:       `D:\k8s\containerd\tmp`,
		`{host: {dataRoot: 'D:'}, payload: {containerd: {version: 1.7.27}}}`: `D:\containerd\tmp`,
	} {
		_, r := revisionOf(t, poolFrom(t, pool))
		setting, variable := containerdDirs(t, r).Temp, valueAfter(serviceNamed(t, r, "containerd").Env, "SystemTemp=")
		if setting != want || variable != want {
			t.Errorf("%s: temp is %q and SystemTemp %q, want %q", pool, setting, variable, want)
		}
	}
}

func TestTheExporterFindsContainerdsStateUnderADataRoot(t *testing.T) {
	_, r := revisionOf(t, poolFrom(t, `{exporter: {}, host: {dataRoot: 'D:\données #k8s'}}`))
	exporter := serviceNamed(t, r, plan.ExporterService)
	path := valueAfter(exporter.Args, "--config.file=")
	if path == "" || !slices.Contains(exporter.ConfigFiles, path) {
		t.Fatalf("the exporter is %+v", exporter)
	}
	var settings map[string]map[string]map[string]string
	if err := yaml.UnmarshalStrict([]byte(fileNamed(t, r.Files, path).Content), &settings); err != nil {
		t.Fatal(err)
	}
	// It appends a container's ID with no separator.
	want := containerdDirs(t, r).State + `\io.containerd.runtime.v2.task\k8s.io\`
	if got := settings["collector"]["container"]["containerd-state-dir"]; got != want {
		t.Errorf("it looks in %s, want %s", got, want)
	}
}

func TestAnExporterThatRefusesAStateDirectoryIsGivenNone(t *testing.T) {
	for version, want := range map[string]bool{"0.30.9": true, "0.31.8": true, "0.32.0": false, "v1.0.0": false} {
		_, r := revisionOf(t, poolFrom(t, `{exporter: {}, host: {dataRoot: 'D:\k8s'}, payload: {exporter: {version: `+version+`}}}`))
		if given := valueAfter(serviceNamed(t, r, plan.ExporterService).Args, "--config.file=") != ""; given != want {
			t.Errorf("%s is given one: %t, want %t", version, given, want)
		}
	}
}

func TestOnlyAPoolWhoseDirectoriesWereWrongGetsANewKey(t *testing.T) {
	for pool, wrong := range map[string]bool{
		`exporter: {}`: false, `host: {dataRoot: 'C:\'}`: false, `host: {dataRoot: 'D:\k8s'}`: true, `host: {defenderExclusions: true}`: true,
	} {
		in, err := plan.NewInputs(poolFrom(t, pool), plainCluster, plainCluster.Version)
		if err != nil {
			t.Fatal(err)
		}
		stored := in
		stored.Corrections = nil
		if rolls := in.Key() != stored.Key(); rolls != wrong {
			t.Errorf("%s: a new key is %t, want %t", pool, rolls, wrong)
		}
	}
}

func TestACorrectionIsAllThatChangesAKey(t *testing.T) {
	in, err := plan.NewInputs(poolFrom(t, fullPool), plainCluster, plainCluster.Version)
	if err != nil {
		t.Fatal(err)
	}
	in.Corrections = nil
	if got, stored := in.Key(), "efd8d1362449"; got != stored {
		t.Errorf("the key is %s, and release 0.1 stored %s", got, stored)
	}
}

package plan_test

import (
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

func poolInFile(t *testing.T, name string) v1alpha1.PoolSpec {
	t.Helper()
	var pool v1alpha1.WindowsPool
	data, err := os.ReadFile("testdata/pools/" + name)
	if err == nil {
		err = yaml.UnmarshalStrict(data, &pool)
	}
	if err == nil {
		err = plan.Validate(pool.Spec)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return pool.Spec
}

func liveOf(t *testing.T, spec v1alpha1.PoolSpec, cluster plan.Cluster, dockerConfig string) *plan.Live {
	t.Helper()
	live, err := plan.NewLive(spec, cluster, plan.Secrets{RegistryAuth: []byte(dockerConfig)})
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestAPoolsCAsAreReadAsTheyWereSaved(t *testing.T) {
	for name, want := range map[string]int{"ca-bom.yaml": 1, "ca-joined.yaml": 2, "ca-indented.yaml": 2, "ca-negative-serial.yaml": 2} {
		live := liveOf(t, poolInFile(t, name), plainCluster, "")
		inFile := strings.Count("\n"+fileNamed(t, live.Files, "trusted-cas.crt").Content, "\n-----BEGIN CERTIFICATE-----\n")
		if len(live.RootCertificates) != want || inFile != want || live.Notice().Found() {
			t.Errorf("%s: %d roots, %d in the file, and the notice %q; want %d", name, len(live.RootCertificates), inFile, live.Notice(), want)
		}
	}
}

func TestADamagedCAIsRefusedInAPoolAndNamedInACluster(t *testing.T) {
	good := poolInFile(t, "ca-joined.yaml").TrustedCAs
	if err := plan.Validate(v1alpha1.PoolSpec{TrustedCAs: good + good[:99]}); err == nil || !strings.Contains(err.Error(), "block 3 is cut") {
		t.Errorf("got %v", err)
	}
	live := liveOf(t, v1alpha1.PoolSpec{}, plan.Cluster{TrustedCAs: good, IgnoredCertificates: []string{"a bundle: block 3"}}, "")
	if n := live.Notice(); len(live.RootCertificates) != 2 || n.Code != reason.CertificateIgnored || !strings.Contains(n.Message, "block 3") {
		t.Errorf("got %d roots and the notice %q", len(live.RootCertificates), n)
	}
}

// Before 2.3, containerd on Windows trusts nothing else once hosts.toml names a CA.
func TestATrustedCALeavesMirrorsThePublicRoots(t *testing.T) {
	spec := poolInFile(t, "ca-bom.yaml")
	spec.Registries = []v1alpha1.Registry{{Host: "images.test", Mirrors: []string{"mirror.test"}}}
	if content := fileNamed(t, liveOf(t, spec, plainCluster, "").Files, "hosts.toml").Content; strings.Contains(content, "ca =") {
		t.Errorf("got\n%s", content)
	}
}

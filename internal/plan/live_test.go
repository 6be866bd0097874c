package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func TestMirrorsKeepTheirOrderAndPortsAndGetOnlyTheirOwnCredentials(t *testing.T) {
	pool := poolFrom(t, `registries: [{host: "Images.test:8443", neverContactSource: true, mirrors: ["z.test:5000/win", "http://a.test", "z.test:5000/win/"]}]`)
	live, err := plan.NewLive(pool, plainCluster, plan.Secrets{RegistryAuth: []byte(`{"auths":{"z.test:5000":{"username":"me","password":"pw"},"z.test":{"auth":"other"}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	want := `server = "https://z.test:5000/v2/win"
capabilities = ["pull", "resolve"]
override_path = true

[header]
Authorization = "Basic bWU6cHc="

[host."https://z.test:5000/v2/win"]
capabilities = ["pull", "resolve"]
override_path = true

[host."https://z.test:5000/v2/win".header]
Authorization = "Basic bWU6cHc="

[host."http://a.test/v2"]
capabilities = ["pull", "resolve"]
override_path = true
`
	file := fileNamed(t, live.Files, `\images.test_8443_\hosts.toml`)
	if diff := cmp.Diff(want, file.Content); diff != "" || !file.Secret {
		t.Errorf("secret is %t (-want +got):\n%s", file.Secret, diff)
	}
}

func TestALivePartTooBigForOneMessageIsRefused(t *testing.T) {
	var pool v1alpha1.PoolSpec
	for i := range 200 {
		pool.Registries = append(pool.Registries, v1alpha1.Registry{Host: fmt.Sprintf("r%d.test", i), Mirrors: []string{"m.test/" + strings.Repeat("x", 5000)}})
	}
	if _, err := plan.NewLive(pool, plainCluster, plan.Secrets{}); err == nil || !strings.Contains(err.Error(), "the limit is 832 KiB") {
		t.Errorf("got %v", err)
	}
}

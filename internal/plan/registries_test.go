package plan_test

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func TestALoginGoesToAPlainHTTPMirrorOnlyIfItsEntrySaysSo(t *testing.T) {
	for _, c := range []struct{ mirror, entry, want string }{
		{"http://m.test:5000", "m.test:5000", "refused"},
		{"http://m.test:5000", "https://m.test:5000", "refused"},
		{"http://m.test:5000", "http://m.test:5000", "sent"},
		{"http://m.test:5000", "other.test", "no login"},
		{"http://127.0.0.1:5000", "127.0.0.1:5000", "sent"},
		{"http://localhost", "localhost", "sent"},
		{"m.test:5000", "http://m.test:5000", "sent"},
	} {
		pool := v1alpha1.PoolSpec{Registries: []v1alpha1.Registry{{Host: "images.test", Mirrors: []string{c.mirror}}}}
		live, err := plan.NewLive(pool, plainCluster, plan.Secrets{RegistryAuth: []byte(`{"auths":{"` + c.entry + `":{"auth":"bWU6cHc="}}}`)})
		got := "no login"
		switch {
		case err != nil && strings.Contains(err.Error(), "plain text"):
			got = "refused"
		case err != nil:
			t.Fatal(err)
		case strings.Contains(fileNamed(t, live.Files, `\images.test\hosts.toml`).Content, "bWU6cHc="):
			got = "sent"
		}
		if got != c.want {
			t.Errorf("mirror %s with a login for %s: %s, want %s", c.mirror, c.entry, got, c.want)
		}
	}
}

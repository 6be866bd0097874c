package commands

import (
	"strings"
	"testing"
)

func TestServeRefusesToOfferPlainTextNATSOffLoopback(t *testing.T) {
	for _, address := range []string{":4222", "0.0.0.0:4222"} {
		_, stderr, code := runOffline(t, "", "serve", "--nats-address", address, "--agent", "missing")
		if code != 1 || !strings.Contains(stderr, "--nats-insecure-plaintext") {
			t.Errorf("%s: exit %d: %s", address, code, stderr)
		}
	}
}

func TestServeSaysHowToGetAMissingAgent(t *testing.T) {
	t.Setenv("GOPATH", t.TempDir())
	if _, stderr, code := runOffline(t, "", "serve"); code != 1 || !strings.Contains(stderr, "go install ./cmd/casement-agent") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestServeRefusesAPoolThatIsNotAValidDefault(t *testing.T) {
	for pool, want := range map[string]string{
		"metadata: {name: blue}":                        "named default",
		"metadata: {name: default}, spec: {sshPort: 0}": "spec.sshPort",
	} {
		file := tempFile(t, "{apiVersion: casement.dev/v1alpha1, kind: WindowsPool, "+pool+"}")
		if _, stderr, code := runOffline(t, "", "serve", "--pool", file, "--agent", file+".missing"); code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d: %s", pool, code, stderr)
		}
	}
}

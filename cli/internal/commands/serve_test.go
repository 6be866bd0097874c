package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeListensOnLoopbackByDefault(t *testing.T) {
	flags := newServe(new(globals)).Flags()
	for _, name := range []string{"http-address", "admin-listen", "nats-address"} {
		if value := flags.Lookup(name).Value.String(); !strings.HasPrefix(value, "127.0.0.1:") {
			t.Errorf("--%s is %s", name, value)
		}
	}
}

func TestServeRefusesToOfferPlainTextNATSOffLoopback(t *testing.T) {
	for _, address := range []string{":4222", "0.0.0.0:4222"} {
		_, stderr, code := runOffline(t, "", "serve", "--nats-address", address, "--agent", "missing")
		if code != 1 || !strings.Contains(stderr, "--nats-insecure-plaintext") {
			t.Errorf("%s: exit %d: %s", address, code, stderr)
		}
	}
}

func TestServeFindsTheAgentOrSaysHowToGetIt(t *testing.T) {
	goPath := t.TempDir()
	t.Setenv("GOPATH", goPath)
	if _, stderr, code := runOffline(t, "", "serve"); code != 1 || !strings.Contains(stderr, "go install ./cmd/casement-agent") {
		t.Errorf("exit %d: %s", code, stderr)
	}
	want := filepath.Join(goPath, "bin", "windows_amd64", agentFile)
	if err := os.MkdirAll(filepath.Dir(want), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := findAgent(""); got != want {
		t.Errorf("got %q, %v", got, err)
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

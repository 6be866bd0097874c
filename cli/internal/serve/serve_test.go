package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeListensOnLoopbackByDefault(t *testing.T) {
	flags := NewCommand(Inputs{}).Flags()
	for _, name := range []string{"http-address", "admin-listen", "nats-address"} {
		if value := flags.Lookup(name).Value.String(); !strings.HasPrefix(value, "127.0.0.1:") {
			t.Errorf("--%s is %s", name, value)
		}
	}
}

func TestServeFindsTheAgentWhereGoInstallPutsIt(t *testing.T) {
	goPath := t.TempDir()
	t.Setenv("GOPATH", goPath)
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

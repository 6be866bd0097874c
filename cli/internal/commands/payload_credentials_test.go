package commands

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPayloadFetchReadsAPoolsCredentialsFromADirectory(t *testing.T) {
	const content = "MZ program"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			fmt.Fprint(w, content)
		}
	}))
	t.Cleanup(server.Close)
	secrets := t.TempDir()
	download := fmt.Sprintf("{url: '%s/file.exe', sha256: '%x'}", server.URL, sha256.Sum256([]byte(content)))
	args := []string{
		"payload", "fetch", t.TempDir(), "--network=external", "--secrets-dir=" + secrets,
		"--ca-file=" + tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))),
		poolFile(t, fmt.Sprintf("{payload: {kubelet: %s, containerd: %[1]s, credentials: [{urlPrefix: '%s', secret: s}]}}",
			download, server.URL)),
	}
	if _, stderr, code := runOffline(t, "", args...); code != 1 || !strings.Contains(stderr, "--secrets-dir: ") {
		t.Errorf("with no files: exit %d: %s", code, stderr)
	}
	if err := os.Mkdir(filepath.Join(secrets, "s"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(secrets, "s", "password"), []byte("hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if stdout, stderr, code := runOffline(t, "", args...); code != 0 || strings.Contains(stdout+stderr, "hunter2") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}

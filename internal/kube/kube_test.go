package kube

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/casement-project/casement/internal/text/texttest"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://api.test:6443"}}]
users:
  - name: a
    user:
      token: hunter2
`

func TestAKubeconfigIsReadHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	for form, data := range texttest.SavedForms(kubeconfig) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := Options{Kubeconfig: path}.Config()
		if err != nil || config.Host != "https://api.test:6443" || config.BearerToken != "hunter2" {
			t.Errorf("%s: got %v, %v", form, config, err)
		}
	}
}

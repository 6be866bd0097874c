//go:build wine

package wine

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// privateRegistry has one image under every name. It has no layer, since Wine could unpack none.
func privateRegistry(w http.ResponseWriter, r *http.Request) {
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	const config = `{"os": "windows", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": []}}`
	digest := func(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }
	if _, password, _ := r.BasicAuth(); password != "secret" {
		w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	content := config
	if path.Base(r.URL.Path) != digest(config) {
		w.Header().Set("Content-Type", manifestType)
		content = fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "layers": [], "config": {"mediaType": %q, "digest": %q, "size": %d}}`,
			manifestType, "application/vnd.oci.image.config.v1+json", digest(config), len(config))
	}
	w.Header().Set("Docker-Content-Digest", digest(content))
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	fmt.Fprint(w, content)
}

// The agent counts an image only once CRI reports it as pinned.
func TestTheRealContainerdPullsPinsAndDeletesAPrivateImage(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	var registry *httptest.Server
	e.Must(h.Wine.Enter(func() error {
		registry = httptest.NewTLSServer(http.HandlerFunc(privateRegistry))
		return nil
	}))
	t.Cleanup(registry.Close)
	e.Must(e.Client.Create(e.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool, Labels: lab.UsableByPools()},
		StringData: map[string]string{corev1.DockerConfigJsonKey: `{"auths": {"` + registry.URL + `": {"username": "u", "password": "secret"}}}`},
	}))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Images = []string{registry.Listener.Addr().String() + "/app:1"}
		pool.TrustedCAs, pool.RegistryAuthSecret = certificateOf(registry), e.Pool
		// The test's own disk may be fuller than the default allows.
		pool.Kubelet = &runtime.RawExtension{Raw: []byte(`{"shutdownGracePeriod": "30s",
			"evictionHard": {"imagefs.available": "0%", "nodefs.available": "0%"}}`)}
	})
	e.List(h)
	images := e.WaitFor(h, "the pull to end", func(record *v1alpha1.WindowsHost) bool {
		facts := record.Status.Facts
		return facts != nil && facts.Images != nil && !facts.Images.Busy()
	}).Status.Facts.Images
	if images.Present != 1 {
		t.Fatalf("the images are %+v", images)
	}
	e.WaitReady(h)

	e.Unlist(h)
	e.WaitGone(h)
	agentLog, err := h.ReadFile(`C:\var\log\casement-agent\casement-agent.log`)
	e.Must(err)
	runtimeLog, err := h.ReadFile(`C:\var\log\containerd\containerd.log`)
	e.Must(err)
	if log := string(agentLog); strings.Contains(log, "could not unpin") || strings.Contains(log, "asking for time to stop pods") {
		t.Errorf("the agent logged\n%s", log)
	}
	if !strings.Contains(string(runtimeLog), "ImageDelete event") {
		t.Errorf("containerd deleted no image:\n%s", runtimeLog)
	}
}

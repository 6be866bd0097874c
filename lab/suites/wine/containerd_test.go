//go:build wine

package wine

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sshd"
)

// keepStaticAddress does what preflight asks of a host with a static address, unless it is Server 2022.
func keepStaticAddress(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	_, err := h.Wine.Run(e.Ctx, "reg", "add", servicesKey+`\hns\State`, "/v", "DeviceLessNicDisabled", "/t", "REG_DWORD", "/d", "1", "/f")
	e.Must(err)
}

func TestAServer2025WithADataDriveAndADomainUserJoinsAndLeaves(t *testing.T) {
	e := labtest.Shared(t)
	user := sshd.Account{Name: `CORP\jörg`, Profile: `C:\Users\Jörg Müller`}
	h := e.NewHost(lab.HostOptions{Build: 26100, SSH: sshd.Behaviour{Accounts: []sshd.Account{user}}})
	keepStaticAddress(e, h)
	drive, err := h.Wine.AddDrive("d:")
	e.Must(err)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.DataRoot = `D:\k8s` })
	before := snapshot(e, h)

	e.Must(e.EditEntries(e.Ctx, map[string]string{h.DNSName: "username=" + user.Name + "\npool=" + e.Pool}))
	e.WaitReady(h)
	if build := e.Node(h).Labels[corev1.LabelWindowsBuild]; build != "10.0.26100" {
		t.Errorf("the Node has build %q", build)
	}
	for _, pattern := range []string{"k8s/casement/bin/*/kubelet.exe", "k8s/kubelet/plugins", "k8s/containerd/root"} {
		if found, _ := filepath.Glob(filepath.Join(drive, pattern)); len(found) != 1 {
			t.Errorf("D: has %q for %s", found, pattern)
		}
	}
	if _, err := os.Stat(h.Path(`C:\var\log\pods`)); err != nil {
		t.Errorf("pods' logs are not where collectors look: %v", err)
	}

	remove(e, h, before)
	left, _ := filepath.Glob(filepath.Join(drive, "*/*"))
	if want := []string{filepath.Join(drive, "k8s/containerd")}; !slices.Equal(left, want) {
		t.Errorf("D: still has %q, want only the images", left)
	}
}

// mirrors are registries that have no image, and note what they are asked.
type mirrors struct {
	ca       pki.Pair
	mu       sync.Mutex
	requests []string
}

// start listens on the host's own loopback. It goes by a name, since Wine does not match a certificate's IP addresses.
func (m *mirrors) start(e *labtest.Env, h *lab.Host, name string) (server *httptest.Server) {
	e.Must(h.Wine.Enter(func() error {
		server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			m.mu.Lock()
			defer m.mu.Unlock()
			m.requests = append(m.requests, fmt.Sprintf("%s %s %q", name, r.URL.Path, password))
			http.NotFound(w, r)
		}))
		return nil
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{m.ca.Server("localhost").TLS()}}
	server.StartTLS()
	server.URL = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	e.T.Cleanup(server.Close)
	return server
}

func TestTheRealContainerdTakesOurMirrorsAndNetwork(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{Build: 17763})
	keepStaticAddress(e, h)
	asked := mirrors{ca: pki.NewCA("mirrors")}
	first, second := asked.start(e, h, "first"), asked.start(e, h, "second")
	e.Must(e.Client.Create(e.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool, Labels: lab.UsableByPools()},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: `{"auths": {"` + second.URL + `": {"username": "u", "password": "secret"}}}`},
	}))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Payload.PauseImage = "registry.lab.test:5000/pause:1"
		pool.TrustedCAs = string(asked.ca.Cert)
		pool.RegistryAuthSecret = e.Pool
		pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test:5000", Mirrors: []string{first.URL + "/cache", second.URL}, NeverContactSource: true}}
	})

	// The Node is Ready only if containerd has loaded a network, and this one is all that it has.
	e.Must(h.Fault(e.Ctx, "no-network", true))
	_, files := render(e, h, onOpenShift(plan.PlatformAWS))
	for _, file := range files {
		if winpath.Base(file.GetPath()) == "cni.conf" {
			e.Must(h.WriteFile(`C:\etc\cni\net.d\cni.conf`, file.GetContent()))
		}
	}
	e.List(h)
	e.WaitReady(h)

	// A HostProcess pod needs no HNS, so containerd gets as far as pulling the sandbox's image.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: e.Pool}, Spec: corev1.PodSpec{
		NodeName: h.Name, HostNetwork: true, AutomountServiceAccountToken: new(false),
		SecurityContext: &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}},
		Containers:      []corev1.Container{{Name: "app", Image: "registry.lab.test:5000/app"}},
	}}
	e.Must(e.Client.Create(e.Ctx, pod))
	e.Eventually("the mirrors to be asked in order, and the first again in place of the source", func() error {
		asked.mu.Lock()
		defer asked.mu.Unlock()
		want := []string{`first /v2/cache/pause/manifests/1 ""`, `second /v2/pause/manifests/1 "secret"`, `first /v2/cache/pause/manifests/1 ""`}
		if len(asked.requests) < len(want) || !slices.Equal(asked.requests[:len(want)], want) {
			return fmt.Errorf("they got %q", asked.requests)
		}
		return nil
	})
	e.Must(e.Client.Delete(e.Ctx, pod, client.GracePeriodSeconds(0)))
}

//go:build upgrade

package upgrade

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/controlplane"
)

const (
	statePath   = `C:\ProgramData\Casement\state.json`
	mirrorsPath = `C:\ProgramData\Casement\config\registries\registry.lab.test\hosts.toml`
	mirror      = "mirror.lab.test:5000"
)

func setMirror(pool *v1alpha1.PoolSpec) {
	pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test", Mirrors: []string{mirror}}}
}

// passwordInURL has a pool whose proxy and kubelet download each have a password in their URL.
func passwordInURL(p *pool) func() {
	const proxy = "http://proxy.lab.test:3128"
	password := rand.Text()
	withLogin := strings.NewReplacer("://", "://me:"+password+"@").Replace
	download := p.Release(lab.Release{Build: p.Pool}).Kubelet.URL
	p.Downloads.Protect(download, "me", password, "")
	p.SetPool(func(pool *v1alpha1.PoolSpec) {
		setMirror(pool)
		pool.Proxy = &v1alpha1.Proxy{HTTPSProxy: withLogin(proxy), NoProxy: p.Address + "," + controlplane.ServiceCIDR}
		pool.Payload.Kubelet.URL = withLogin(download)
	})
	h := p.join()
	workload := p.Deploy(1, nil)
	checkHost := func() {
		p.checkServing(h, workload)
		p.checkFile(h, statePath, "HTTPS_PROXY="+withLogin(proxy))
		p.checkFile(h, mirrorsPath, mirror)
	}
	return func() {
		if message := p.checkInvalid("spec.proxy.secret", "spec.payload.credentials"); strings.Contains(message, password) {
			p.T.Errorf("the pool's status quotes the password: %s", message)
		}
		checkHost()

		p.T.Log("Moving the passwords to a Secret drains nothing.")
		secret := p.createSecret(lab.UsableByPools(), map[string]string{"username": "me", "password": password})
		p.SetPool(func(pool *v1alpha1.PoolSpec) {
			pool.Proxy.HTTPSProxy = proxy
			pool.Proxy.Secret = secret.Name
			pool.Payload.Kubelet.URL = download
			pool.Payload.Credentials = []v1alpha1.PayloadCredential{{URLPrefix: download, Secret: secret.Name}}
		})
		p.checkRevision()
		p.settle(h)
		checkHost()
		if state, _ := h.ReadFile(statePath); strings.Contains(string(state), withLogin(download)) {
			p.T.Error("the host still stores the download's password")
		}
	}
}

func unlabelledSecret(p *pool) func() {
	secret := p.createSecret(nil, map[string]string{
		corev1.DockerConfigJsonKey: `{"auths":{"` + mirror + `":{"username":"me","password":"secret"}}}`,
	})
	p.SetPool(func(pool *v1alpha1.PoolSpec) {
		setMirror(pool)
		pool.RegistryAuthSecret = secret.Name
	})
	h := p.join()
	workload := p.Deploy(1, nil)
	checkHost := func() {
		p.checkServing(h, workload)
		p.checkFile(h, mirrorsPath, mirror)
		p.checkFile(h, mirrorsPath, base64.StdEncoding.EncodeToString([]byte("me:secret")))
	}
	return func() {
		p.checkInvalid("label", secret.Name, "casement.dev/usable-by-pools=true")
		checkHost()

		p.T.Log("Labelling the Secret drains nothing.")
		secret.Labels = lab.UsableByPools()
		p.Must(p.Client.Update(p.Ctx, secret))
		p.settle(h)
		p.checkRevision()
		checkHost()
	}
}

func (p *pool) createSecret(labels, data map[string]string) *corev1.Secret {
	p.T.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: p.Pool, Labels: labels}, StringData: data}
	p.Must(p.Client.Create(p.Ctx, secret))
	return secret
}

// checkInvalid wants the pool to be invalid with a message that has all these words, and returns the message.
func (p *pool) checkInvalid(words ...string) string {
	p.T.Helper()
	pool := p.WaitPool("the pool to be invalid", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Reason == reason.PoolInvalid })
	for _, word := range words {
		if !strings.Contains(pool.Status.Message, word) {
			p.T.Errorf("the pool's message lacks %q: %s", word, pool.Status.Message)
		}
	}
	return pool.Status.Message
}

func (p *pool) checkServing(h *lab.Host, workload *appsv1.Deployment) {
	p.T.Helper()
	p.WaitReady(h)
	p.Must(p.CheckAvailable(p.Ctx, workload))
	p.checkKubeletRanOn(h)
}

func (p *pool) checkFile(h *lab.Host, path, want string) {
	p.T.Helper()
	data, err := h.ReadFile(path)
	p.Must(err)
	if !strings.Contains(string(data), want) {
		p.T.Errorf("%s lacks %s", path, want)
	}
}

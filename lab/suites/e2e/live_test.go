package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sshd"
)

const configDir = `C:\ProgramData\Casement\config\`

// newCertificate returns a certificate followed by its CA's, and its key.
func newCertificate(e *labtest.Env) (chain, key []byte) {
	e.T.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("host.lab.test", nil, nil)
	e.Must(err)
	return chain, key
}

func waitFile(e *labtest.Env, h *lab.Host, path, content string) (file string) {
	e.T.Helper()
	e.Eventually(path+" on "+h.Name, func() error {
		data, err := h.ReadFile(path)
		if file = string(data); err == nil && !strings.Contains(file, content) {
			err = fmt.Errorf("it holds %q", data)
		}
		return err
	})
	return file
}

// trustNewCA adds a CA to the test's pool, and waits until these hosts have it.
func trustNewCA(e *labtest.Env, hosts ...*lab.Host) {
	e.T.Helper()
	chain, _ := newCertificate(e)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.TrustedCAs = string(chain) })
	for _, h := range hosts {
		waitFile(e, h, configDir+"trusted-cas.crt", string(chain))
		e.Eventually("the root store of "+h.Name, func() error {
			if roots := h.Sim.List(simhost.Roots); len(roots) != 2 {
				return fmt.Errorf("it has %d certificates", len(roots))
			}
			return nil
		})
	}
}

func TestLiveChangesPassADeadHostAndAHalfJoinedOneWithNoDrain(t *testing.T) {
	e := labtest.Shared(t)
	chain, key := newCertificate(e)
	serving := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-tls", Labels: lab.UsableByPools()},
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}
	auth := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: e.Pool + "-auth", Labels: lab.UsableByPools()},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: []byte(`{"auths":{"z.lab.test:5000":{"username":"me","password":"pw"}}}`)},
	}
	create(e, serving)
	create(e, auth)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Exporter = &v1alpha1.Exporter{TLSSecret: serving.Name} })
	hosts := e.Join(2)
	dead, healthy, halfJoined := hosts[0], hosts[1], e.NewHost(lab.HostOptions{})
	e.Must(halfJoined.Fault(e.Ctx, "no-network", true))
	e.List(halfJoined)
	e.WaitFor(halfJoined, "its Node", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Task != nil && r.Status.Task.Step == v1alpha1.StepVerify
	})
	history, kubelet, containerd := watchNodes(e, hosts...), processOf(e, healthy, "kubelet.exe"), processOf(e, healthy, "containerd.exe")
	e.Must(dead.Fault(e.Ctx, "port-closed", true))

	chain, key = newCertificate(e)
	serving.Data = map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key}
	e.Must(e.Client.Update(e.Ctx, serving))
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.RegistryAuthSecret = auth.Name
		pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test:8443", Mirrors: []string{"z.lab.test:5000", "a.lab.test/windows"}}}
	})
	expect := func(h *lab.Host) {
		t.Helper()
		waitFile(e, h, configDir+"exporter.crt", string(chain))
		file := waitFile(e, h, configDir+`registries\registry.lab.test_8443_\hosts.toml`, base64.StdEncoding.EncodeToString([]byte("me:pw")))
		if strings.Index(file, "z.lab.test:5000") > strings.Index(file, "a.lab.test") {
			t.Errorf("the mirrors are out of order:\n%s", file)
		}
	}
	expect(healthy)
	expect(halfJoined)
	trustNewCA(e, healthy, halfJoined)

	e.WaitReason(dead, reason.ConnectionRefused)
	e.Must(dead.Fault(e.Ctx, "port-closed", false))
	expect(dead)
	history.check(0, hosts...)
	if processOf(e, healthy, "kubelet.exe") != kubelet || processOf(e, healthy, "containerd.exe") != containerd {
		t.Error("the kubelet or containerd was restarted")
	}
}

func TestANewClientCAReachesTheKubeletWithNoDrain(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	history, kubelet := watchNodes(e, h), processOf(e, h, "kubelet.exe")
	ca, caller := pki.NewCA("next"), rest.AnonymousClientConfig(e.Cluster.REST)
	pair := ca.Client("kube-apiserver-kubelet-client", "system:masters")
	caller.CertData, caller.KeyData = pair.Cert, pair.Key
	call := func() error {
		c, err := rest.HTTPClientFor(caller)
		e.Must(err)
		defer c.CloseIdleConnections()
		response, err := c.Get("https://" + h.Address + ":10250/healthz")
		if err == nil {
			err = response.Body.Close()
		}
		return err
	}
	e.Eventually("the serving certificate", func() error { _, err := h.AskKubelet(e.Ctx, "/healthz"); return err })
	if call() == nil {
		t.Fatal("the kubelet accepts a client of a CA that it was never given")
	}

	e.Must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var authentication corev1.ConfigMap
		e.Must(e.Client.Get(e.Ctx, client.ObjectKey{Namespace: "kube-system", Name: "extension-apiserver-authentication"}, &authentication))
		authentication.Data["client-ca-file"] += string(ca.Cert)
		return e.Client.Update(e.Ctx, &authentication)
	}))

	e.Eventually("the kubelet to accept the new CA's client", call)
	history.check(0, h)
	if processOf(e, h, "kubelet.exe") != kubelet {
		t.Error("the kubelet was restarted")
	}
}

func TestUpgradingCasementReplacesTheAgentAndDrainsNothing(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	history, kubelet := watchNodes(e, h), processOf(e, h, "kubelet.exe")
	before, err := h.Sim.Host().Services.Config("casement-agent")
	e.Must(err)

	e.Must(e.ReplaceAgent(e.Ctx, "next"))
	e.Must(e.RestartServices(e.Ctx))

	e.Eventually("the new agent", func() error {
		now, err := h.Sim.Host().Services.Config("casement-agent")
		if err == nil && slices.Equal(now.Command, before.Command) {
			err = fmt.Errorf("the service still runs %q", now.Command)
		}
		return err
	})
	e.WaitReady(h)
	history.check(0, h)
	if processOf(e, h, "kubelet.exe") != kubelet {
		t.Error("the kubelet was restarted")
	}
}

func keySecret(private, previous []byte) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: v1alpha1.KeySecret},
		Data:       map[string][]byte{v1alpha1.PrivateKeyField: private},
	}
	if previous != nil {
		secret.Data[v1alpha1.PreviousKeyField] = previous
	}
	return secret
}

func TestRotatingTheSSHKeyReplacesItOnEveryHostWithNoDrain(t *testing.T) {
	e := labtest.Exclusive(t)
	hosts := e.Join(2)
	history := watchNodes(e, hosts...)
	next, err := lab.NewKey()
	e.Must(err)
	t.Cleanup(func() { e.Must(e.Client.Update(context.WithoutCancel(e.Ctx), keySecret(e.Key.Private, nil))) })

	// A slip first: the public half in place of the private one.
	e.Must(e.Client.Update(e.Ctx, keySecret(ssh.MarshalAuthorizedKey(next.Public), nil)))
	e.Eventually("the slip to be named", func() error {
		if s := lookAt(e, hosts[0]).Status; s.Reason != reason.KeyInvalid || !strings.Contains(s.Message, "public key") {
			return fmt.Errorf("the host shows %s %s", s.Reason, s.Message)
		}
		return nil
	})

	e.Must(e.Client.Update(e.Ctx, keySecret(next.Private, e.Key.Private)))
	for _, h := range hosts {
		e.WaitFor(h, "the new key", func(r *v1alpha1.WindowsHost) bool {
			return r.Status.Facts.LoginKey == ssh.FingerprintSHA256(next.Public) && r.Status.Reason == ""
		})
		if keys, err := h.ReadFile(sshd.AuthorizedKeys); err != nil || bytes.Contains(keys, bytes.TrimSpace(ssh.MarshalAuthorizedKey(e.Key.Public))) {
			t.Errorf("%s still accepts the old key (%v)", h.Name, err)
		}
	}
	history.check(0, hosts...)
}

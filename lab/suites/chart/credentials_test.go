package chart

import (
	"fmt"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/pki"
)

func (r *rig) casement(args ...string) (string, error) {
	cmd := exec.CommandContext(r.Ctx, must(lab.Binary(r.Ctx, "casement")), append(args, "--kubeconfig="+r.Kubeconfig)...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func checkAdminAPI(r *rig, h *lab.Host) {
	// Only the admin API has a host's logs.
	out, err := r.casement("logs", h.Name, "kubelet", fmt.Sprintf("--server=%s:19443", r.node.ServiceAddress("casement-admin")))
	if err != nil || out == "" {
		r.T.Errorf("casement logs: %v\n%s", err, out)
	}
}

func checkExistingSecrets(r *rig) {
	ca := pki.NewCA("the user's")
	good, misnamed := ca.Server("casement-admin.casement.svc"), ca.Server("elsewhere.lab.test")
	for name, data := range map[string]map[string][]byte{
		"good":       {"tls.crt": good.Cert, "tls.key": good.Key, "ca.crt": ca.Cert},
		"misnamed":   {"tls.crt": misnamed.Cert, "tls.key": misnamed.Key, "ca.crt": ca.Cert},
		"no-ca":      {"tls.crt": good.Cert, "tls.key": good.Key},
		"line-break": {"password": []byte("hunter2\n")},
		"wrong-key":  {"pass": []byte("hunter2")},
	} {
		secret := &corev1.Secret{ObjectMeta: own(name), Data: data}
		r.Must(r.Client.Create(r.Ctx, secret))
		defer func() {
			if r.secret(name).ResourceVersion != secret.ResourceVersion {
				r.T.Errorf("Secret %s was changed", name)
			}
		}()
	}

	out, err := r.casement("setup", "--admin-tls-secret=misnamed", "--nats-tls-secret=no-ca", "--nats-names=x",
		"--password-secrets=line-break,wrong-key,absent", "--existing-secrets=absent")
	for _, want := range []string{
		"Secret misnamed: x509: certificate is valid for elsewhere.lab.test", "Secret no-ca: ca.crt holds no certificate",
		`Secret line-break needs a key "password"`, `Secret wrong-key needs a key "password"`, "casement/absent is named as an existing one",
	} {
		if err == nil || !strings.Contains(out, want) || strings.Contains(out, "hunter2") {
			r.T.Errorf("want a failure with %q and no password, got %v:\n%s", want, err, out)
		}
	}
	if err := r.Client.Get(r.Ctx, client.ObjectKey{Namespace: lab.Namespace, Name: "absent"}, new(corev1.Secret)); !apierrors.IsNotFound(err) {
		r.T.Errorf("a Secret that the user provides was created: %v", err)
	}

	if out, err := r.casement("setup", "--admin-tls-secret=good", "--existing-secrets=good"); err != nil || r.ca("casement-admin-ca") != string(ca.Cert) {
		r.T.Errorf("the user's CA was not published: %v\n%s", err, out)
	}
}

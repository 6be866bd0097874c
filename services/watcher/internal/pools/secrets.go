package pools

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// secrets are the contents of those that a pool names.
type secrets struct {
	live      plan.Secrets
	proxy     plan.ProxyLogin
	downloads plan.DownloadCredentials
}

// secretReader collects every fault, so that the pool names all the steps to take at once.
type secretReader struct {
	Inputs
	errs []error
}

func readSecrets(spec v1alpha1.PoolSpec, in Inputs) (secrets, error) {
	r := &secretReader{Inputs: in}
	all := secrets{downloads: plan.DownloadCredentials{}}
	if s := r.usable(spec.RegistryAuthSecret); s != nil {
		all.live.RegistryAuth = r.required(s, corev1.DockerConfigJsonKey)
		all.live.Salt = string(s.UID)
	}
	if s := r.exporterSecret(spec.Exporter); s != nil {
		all.live.ExporterCert = r.required(s, corev1.TLSCertKey)
		all.live.ExporterKey = r.required(s, corev1.TLSPrivateKeyKey)
	}
	if spec.Proxy != nil {
		if s := r.usable(spec.Proxy.Secret); s != nil {
			all.proxy = r.proxyLogin(s)
		}
	}
	for _, credential := range spec.Payload.Credentials {
		if s := r.usable(credential.Secret); s != nil {
			all.downloads[credential.URLPrefix] = r.downloadCredential(s)
		}
	}
	all.live.Files = r.fileSources(spec.Host.Files)
	r.checkScriptEnv(spec.Host.Scripts)
	r.hooks(spec.Hooks)
	return all, errors.Join(r.errs...)
}

func (r *secretReader) failf(format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf(format, args...))
}

// usable returns nil for an empty name, and for a Secret that a pool may not have.
func (r *secretReader) usable(name string) *corev1.Secret {
	if name == "" {
		return nil
	}
	switch s := r.Secret(name); {
	case s == nil:
		r.failf("there is no Secret %s in Casement's namespace", name)
	case isOwn(s) || slices.Contains(r.Cluster.OwnSecrets, name):
		r.failf("the Secret %s is Casement's own, and no pool may name it", name)
	case s.Labels[v1alpha1.LabelUsableByPools] != "true":
		r.failf("the Secret %s is not labelled for pools: run `kubectl -n %s label --overwrite secret %[1]s %[3]s=true`",
			name, s.Namespace, v1alpha1.LabelUsableByPools)
	default:
		return s
	}
	return nil
}

func (r *secretReader) exporterSecret(exporter *v1alpha1.Exporter) *corev1.Secret {
	if exporter == nil {
		return nil
	}
	if exporter.TLSSecret != "" && exporter.TLSSecret == r.Cluster.ExporterSecret {
		if s := r.Secret(exporter.TLSSecret); s != nil {
			return s
		}
	}
	return r.usable(exporter.TLSSecret)
}

// isOwn holds even for a Secret that someone has labelled, as `kubectl label secret --all` would.
func isOwn(s *corev1.Secret) bool {
	kind := string(s.Type)
	return s.Name == v1alpha1.KeySecret || strings.HasPrefix(s.Name, "casement-admin-") || strings.HasPrefix(s.Name, "casement-nats-") ||
		s.Labels["casement.dev/generated"] != "" || s.Type == corev1.SecretTypeServiceAccountToken ||
		strings.HasPrefix(kind, "casement.dev/") || strings.HasPrefix(kind, "helm.sh/")
}

func (r *secretReader) required(s *corev1.Secret, key string) []byte {
	if len(s.Data[key]) == 0 {
		r.failf("the Secret %s has no key %s", s.Name, key)
	}
	return s.Data[key]
}

func (r *secretReader) proxyLogin(s *corev1.Secret) plan.ProxyLogin {
	login, err := plan.SecretData(s.Data).ProxyLogin()
	if err != nil {
		r.failf("the Secret %s %w", s.Name, err)
	}
	login.Salt = string(s.UID)
	return login
}

func (r *secretReader) downloadCredential(s *corev1.Secret) plan.Credential {
	credential, err := plan.SecretData(s.Data).Credential()
	if err != nil {
		r.failf("the Secret %s %w", s.Name, err)
	}
	return credential
}

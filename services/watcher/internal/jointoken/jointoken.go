// Package jointoken issues the tokens that hosts join with. Each is bound to an empty Secret of its own, whose deletion revokes it.
package jointoken

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

const (
	secretPrefix       = "casement-join-"
	lifeSeconds  int64 = 15 * 60
)

// Issuer issues join tokens.
type Issuer struct {
	Client    client.SubResourceClientConstructor
	Namespace string
	Secrets   cache.Store[*corev1.Secret]
}

// Needed reports whether the host's operation needs a join token.
func Needed(h *v1alpha1.WindowsHost) bool {
	t, op := h.Status.Task, h.Status.Operation
	return t != nil && op != nil && t.Kind == v1alpha1.TaskJoin && t.Step == v1alpha1.StepActivate && op.Verb == v1alpha1.VerbActivate
}

// InUse reports whether a host, which may be nil, has a token or is about to get one.
func InUse(h *v1alpha1.WindowsHost) bool { return h != nil && (h.Status.Join != nil || Needed(h)) }

// Issue returns a token for the host's operation, and what its status must record of it.
func (t *Issuer) Issue(ctx context.Context, h *v1alpha1.WindowsHost) (string, *v1alpha1.JoinCredential, error) {
	name := secretPrefix + h.Status.Operation.ID
	secret := t.Secrets.Get(name)
	if secret == nil {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: name, Annotations: map[string]string{"casement.dev/host": h.Name}},
			Type:       v1alpha1.JoinSecretType,
		}
		if err := t.Secrets.Create(ctx, secret); err != nil {
			return "", nil, fmt.Errorf("create the join Secret: %w", err)
		}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: v1alpha1.JoinServiceAccount}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(lifeSeconds),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: name, UID: secret.UID},
	}}
	if err := t.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", nil, fmt.Errorf("request a token for ServiceAccount %s: %w", account.Name, err)
	}
	id, err := tokenID(request.Status.Token)
	return request.Status.Token, &v1alpha1.JoinCredential{Secret: name, ID: id}, err
}

// tokenID is the token's jti as the API server stamps it on requests.
func tokenID(token string) (string, error) {
	var claims struct {
		JTI string `json:"jti"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		body, err := base64.RawURLEncoding.DecodeString(parts[1])
		if err == nil && json.Unmarshal(body, &claims) == nil && claims.JTI != "" {
			return "JTI=" + claims.JTI, nil
		}
	}
	return "", errors.New("the API server's tokens carry no jti; Casement needs Kubernetes 1.32 or later")
}

// Spent returns the join Secrets that no host's status has a use for. secrets must have been read before hosts.
func Spent(secrets map[string]*corev1.Secret, hosts map[string]*v1alpha1.WindowsHost) []*corev1.Secret {
	open := map[string]bool{}
	for _, h := range hosts {
		if h.Status.Join != nil {
			open[h.Status.Join.Secret] = true
		}
		if Needed(h) {
			open[secretPrefix+h.Status.Operation.ID] = true
		}
	}
	var spent []*corev1.Secret
	for name, s := range secrets {
		if s.Type == v1alpha1.JoinSecretType && !open[name] {
			spent = append(spent, s)
		}
	}
	return spent
}

package jointoken

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
)

// tokenAPI answers with a token that has these claims.
type tokenAPI struct {
	client.SubResourceClient
	claims  string
	account client.ObjectKey
	asked   authenticationv1.TokenRequestSpec
}

func (a *tokenAPI) SubResource(string) client.SubResourceClient { return a }

func (a *tokenAPI) Create(_ context.Context, account, body client.Object, _ ...client.SubResourceCreateOption) error {
	request := body.(*authenticationv1.TokenRequest)
	a.account = client.ObjectKeyFromObject(account)
	a.asked = request.Spec
	request.Status.Token = "header." + base64.RawURLEncoding.EncodeToString([]byte(a.claims)) + ".signature"
	return nil
}

func hostAt(kind v1alpha1.TaskKind, step v1alpha1.Step, verb v1alpha1.Verb) *v1alpha1.WindowsHost {
	return &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{
		Task: &v1alpha1.Task{Kind: kind, Step: step}, Operation: &v1alpha1.Operation{ID: "op", Verb: verb},
	}}
}

func joining() *v1alpha1.WindowsHost {
	return hostAt(v1alpha1.TaskJoin, v1alpha1.StepActivate, v1alpha1.VerbActivate)
}

func TestATokenIsShortLivedAndBoundToItsOperationsSecret(t *testing.T) {
	api := &tokenAPI{claims: `{"jti": "abc"}`}
	secrets := cachetest.New[*corev1.Secret]()
	issuer := Issuer{Client: api, Namespace: "casement", Secrets: secrets}
	for range 2 { // A claim may be repeated.
		token, record, err := issuer.Issue(t.Context(), joining())
		if err != nil || token == "" || record.ID != "JTI=abc" {
			t.Fatalf("got the record %+v and the error %v", record, err)
		}
		secret := secrets.Get(record.Secret)
		if secret == nil || secret.Type != v1alpha1.JoinSecretType || len(secret.Data) > 0 || secrets.Writes() != 1 {
			t.Fatalf("after %d writes the Secret is %v", secrets.Writes(), secret)
		}
		bound := authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: secret.Name, UID: secret.UID}
		if *api.asked.BoundObjectRef != bound || *api.asked.ExpirationSeconds != 900 || api.account.String() != "casement/casement-join" {
			t.Errorf("asked %s for %v", api.account, &api.asked)
		}
	}
}

func TestATokenThatCannotBeTracedOrRevokedIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		claims, want string
		writeErr     error
	}{
		"no jti":    {claims: `{}`, want: "no jti"},
		"not JSON":  {claims: `jti`, want: "no jti"},
		"no Secret": {claims: `{"jti": "abc"}`, want: "join Secret: refused", writeErr: errors.New("refused")},
	} {
		secrets := cachetest.New[*corev1.Secret]()
		secrets.Refuse = func(*corev1.Secret) error { return c.writeErr }
		issuer := Issuer{Client: &tokenAPI{claims: c.claims}, Secrets: secrets}
		if _, _, err := issuer.Issue(t.Context(), joining()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASecretIsSpentOnceNoJoinNeedsIt(t *testing.T) {
	secrets := map[string]*corev1.Secret{"casement-join-op": {Type: v1alpha1.JoinSecretType}, "casement-join-of-a-user": {}}
	recorded := &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{Join: &v1alpha1.JoinCredential{Secret: "casement-join-op"}}}
	for name, c := range map[string]struct {
		host          *v1alpha1.WindowsHost
		needed, spent bool
	}{
		"a claim is under way":  {host: joining(), needed: true},
		"the status records it": {host: recorded},
		"an idle host":          {host: &v1alpha1.WindowsHost{}, spent: true},
		"a probe in the join":   {host: hostAt(v1alpha1.TaskJoin, v1alpha1.StepActivate, v1alpha1.VerbProbe), spent: true},
		"a later step":          {host: hostAt(v1alpha1.TaskJoin, v1alpha1.StepVerify, v1alpha1.VerbActivate), spent: true},
		"an upgrade":            {host: hostAt(v1alpha1.TaskUpgrade, v1alpha1.StepActivate, v1alpha1.VerbActivate), spent: true},
	} {
		var want []*corev1.Secret
		if c.spent {
			want = append(want, secrets["casement-join-op"])
		}
		if got := Spent(secrets, map[string]*v1alpha1.WindowsHost{"host": c.host}); !slices.Equal(got, want) || Needed(c.host) != c.needed {
			t.Errorf("%s: %d are spent, and needed is %t", name, len(got), Needed(c.host))
		}
	}
}

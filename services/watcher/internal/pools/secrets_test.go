package pools

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

func labelledSecret(name string, data map[string]string) *corev1.Secret {
	s := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "casement", Name: name, Labels: map[string]string{"casement.dev/usable-by-pools": "true"}},
		Data:       map[string][]byte{},
	}
	for key, value := range data {
		s.Data[key] = []byte(value)
	}
	return s
}

func resolveYAML(t *testing.T, spec string, in Inputs, secrets ...*corev1.Secret) *Target {
	t.Helper()
	pool := new(v1alpha1.WindowsPool)
	if err := yaml.Unmarshal([]byte(spec), &pool.Spec); err != nil {
		t.Fatal(err)
	}
	in.Cluster.Version = "v1.34.3"
	in.Cluster.APIServer = "https://api.test"
	in.Secret = func(name string) *corev1.Secret {
		if i := slices.IndexFunc(secrets, func(s *corev1.Secret) bool { return s.Name == name }); i >= 0 {
			return secrets[i]
		}
		return nil
	}
	return Resolve(pool, in)
}

func TestAPoolNamesOnlyLabelledSecretsAndNeverCasementsOwn(t *testing.T) {
	const own = "is Casement's own"
	for _, c := range []struct {
		name, want string
		edit       func(*corev1.Secret)
	}{
		{"unlabelled", "label --overwrite secret unlabelled casement.dev/usable-by-pools=true", func(s *corev1.Secret) { s.Labels = nil }},
		{"cloud-private-key", own, nil},
		{"casement-admin-tls", own, nil},
		{"casement-admin-self-signed", own, nil},
		{"casement-nats-watcher", own, nil},
		{"brought-by-the-user", own, nil},
		{"generated", own, func(s *corev1.Secret) { s.Labels["casement.dev/generated"] = "true" }},
		{"revisions", own, func(s *corev1.Secret) { s.Type = "casement.dev/revisions" }},
		{"token", own, func(s *corev1.Secret) { s.Type = corev1.SecretTypeServiceAccountToken }},
	} {
		secret := labelledSecret(c.name, map[string]string{"username": "me", "password": "pw", corev1.DockerConfigJsonKey: "{}"})
		if c.edit != nil {
			c.edit(secret)
		}
		for _, spec := range []string{
			"registryAuthSecret: NAME",
			"exporter: {tlsSecret: NAME}",
			"proxy: {httpProxy: 'http://proxy.test', secret: NAME}",
			"payload: {credentials: [{urlPrefix: 'https://files.test', secret: NAME}]}",
		} {
			spec = strings.Replace(spec, "NAME", c.name, 1)
			target := resolveYAML(t, spec, Inputs{Cluster: plan.Cluster{OwnSecrets: []string{"brought-by-the-user"}}}, secret)
			if target.Fault.Code != reason.PoolInvalid || !strings.Contains(target.Fault.Message, c.want) || target.Live != nil {
				t.Errorf("%s: the fault is %q, want %q", spec, target.Fault.Message, c.want)
			}
		}
	}
}

func TestThePoolsProxyIsMergedOverTheClustersByField(t *testing.T) {
	cluster := plan.Cluster{Proxy: v1alpha1.Proxy{HTTPProxy: "http://c:1", HTTPSProxy: "http://u:old@c:2", NoProxy: "api.test,.svc"}}
	login := labelledSecret("login", map[string]string{"username": `corp\me`, "password": "p@ss/"})
	for spec, want := range map[string]string{
		"{}":                                  "HTTP_PROXY=http://c:1 HTTPS_PROXY=http://u:old@c:2 NO_PROXY=api.test,.svc",
		"proxy: {noProxy: '.corp,api.test'}":  "HTTP_PROXY=http://c:1 HTTPS_PROXY=http://u:old@c:2 NO_PROXY=.corp,api.test,.svc",
		"proxy: {httpsProxy: 'http://p:2'}":   "HTTP_PROXY=http://c:1 HTTPS_PROXY=http://p:2 NO_PROXY=api.test,.svc",
		"proxy: {disabled: true}":             "",
		"proxy: {}":                           "invalid",
		"proxy: {disabled: true, noProxy: x}": "invalid",
		"proxy: {httpProxy: 'p:1', httpsProxy: 'p:2', noProxy: x}": "HTTP_PROXY=http://p:1 HTTPS_PROXY=http://p:2 NO_PROXY=x,api.test",
		"proxy: {secret: login}": "HTTP_PROXY=http://corp%5Cme:p%40ss%2F@c:1 " +
			"HTTPS_PROXY=http://corp%5Cme:p%40ss%2F@c:2 NO_PROXY=api.test,.svc",
	} {
		got := "invalid"
		if target := resolveYAML(t, spec, Inputs{Cluster: cluster}, login); !target.Fault.Found() {
			got = strings.Join(target.Revision.Services[1].Env, " ")
		}
		if got != want {
			t.Errorf("%s: the kubelet has %q, want %q", spec, got, want)
		}
	}
}

func TestADownloadGetsTheCredentialsOfItsLongestPrefix(t *testing.T) {
	target := resolveYAML(t, `
payload:
  kubelet: {url: "https://files.test/k/kubelet.exe", sha256URL: "https://files.test/kubelet.sha256"}
  containerd: {url: "https://files.test.other/c.zip", sha256URL: "https://files.test:8443/c.sha256"}
  credentials: [{urlPrefix: "https://files.test", secret: login}, {urlPrefix: "https://files.test/k", secret: signature}]`,
		Inputs{},
		labelledSecret("login", map[string]string{"username": "me", "password": "pw"}),
		labelledSecret("signature", map[string]string{"query": "?sig=1"}))
	components := target.Revision.Downloads()
	target.Downloads.AddTo(components)
	var got []string
	for _, c := range components {
		got = append(got, c.GetUrl(), c.GetSha256Url())
	}
	want := []string{
		"https://files.test.other/c.zip", "https://files.test:8443/c.sha256",
		"https://files.test/k/kubelet.exe?sig=1", "https://me:pw@files.test/kubelet.sha256",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// movedCredentials has the catalog that release 0.1 stored for a pool with credentials in its URLs, and that pool with them in Secrets.
type movedCredentials struct {
	Before, After string
	Catalog       Catalog
}

func readMovedCredentials(t *testing.T, file string) ([]movedCredentials, []*corev1.Secret) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	var cases []movedCredentials
	if err != nil || yaml.UnmarshalStrict(data, &cases) != nil || len(cases) == 0 {
		t.Fatalf("read no cases: %v", err)
	}
	return cases, []*corev1.Secret{
		labelledSecret("proxy", map[string]string{"username": "me", "password": "hunter2!@"}),
		labelledSecret("https-proxy", map[string]string{"httpsUsername": "me", "httpsPassword": "hunter2"}),
		labelledSecret("files", map[string]string{"username": "me", "password": "changed since"}),
	}
}

func TestAStoredRevisionThatSendsTheAPIServerToTheProxyIsReplaced(t *testing.T) {
	cases, secrets := readMovedCredentials(t, "v0.1-credentials-in-urls.yaml")
	for _, c := range cases {
		after := resolveYAML(t, c.After, Inputs{Catalog: c.Catalog}, secrets...)
		if after.Fault.Found() || !slices.Contains(after.Revision.Services[0].Env, "NO_PROXY=api.test") {
			t.Errorf("%s: the fault is %q, and the environment %q", c.After, after.Fault, after.Revision.Services[0].Env)
		}
		if after.Catalog.Find(c.Catalog.Target) == nil {
			t.Errorf("%s: the revision that hosts run is lost", c.After)
		}
	}
}

func TestMovingCredentialsIntoSecretsKeepsTheStoredRevision(t *testing.T) {
	cases, secrets := readMovedCredentials(t, "v0.1-credentials-and-no-proxy.yaml")
	for _, c := range cases {
		before := resolveYAML(t, c.Before, Inputs{Catalog: c.Catalog})
		message := before.Fault.Message
		if !strings.Contains(message, "of a Secret") || strings.Contains(message, "hunter2") || before.RevisionName() != c.Catalog.Target {
			t.Errorf("%s: the revision is %s and the fault %q", c.Before, before.RevisionName(), message)
		}
		in := Inputs{Catalog: c.Catalog}
		for range 2 {
			after := resolveYAML(t, c.After, in, secrets...)
			if after.Fault.Found() || after.RevisionName() != c.Catalog.Target {
				t.Fatalf("%s: revision %s became %s: %v", c.After, c.Catalog.Target, after.RevisionName(), after.Fault)
			}
			if downloads, _ := json.Marshal(after.Revision.Components); strings.Contains(string(downloads), "hunter2") {
				t.Errorf("the revision still holds %s", downloads)
			}
			in.Catalog = after.Catalog
		}
		if other := resolveYAML(t, c.After+"\nkubelet: {maxPods: 7}", in, secrets...); other.RevisionName() == c.Catalog.Target {
			t.Errorf("%s: a real change kept the revision", c.After)
		}
	}
}

// Viewers can read both names, and know all else that goes into them.
func TestAPasswordCannotBeGuessedFromARevisionOrALiveHash(t *testing.T) {
	resolve := func(uid types.UID, in Inputs) *Target {
		secret := labelledSecret("login", map[string]string{
			"username": "me", "password": "weak", corev1.DockerConfigJsonKey: `{"auths":{"m.test":{"username":"me","password":"weak"}}}`,
		})
		secret.UID = uid
		const spec = "{proxy: {httpProxy: 'http://p', secret: login}, registryAuthSecret: login, registries: [{host: a, mirrors: [m.test]}]}"
		return resolveYAML(t, spec, in, secret)
	}
	actual, guess := resolve("actual", Inputs{}), resolve("guessed", Inputs{})
	if guess.RevisionName() == actual.RevisionName() || guess.Live.Hash("") == actual.Live.Hash("") {
		t.Errorf("the right guess gives revision %s and live hash %s too", actual.RevisionName(), actual.Live.Hash(""))
	}
	if restored := resolve("restored", Inputs{Catalog: actual.Catalog}); restored.RevisionName() != actual.RevisionName() {
		t.Error("restoring the Secret from a backup rolls the pool")
	}
}

func TestOnlyTheClustersOwnExporterCertificateNeedsNoLabel(t *testing.T) {
	secret := labelledSecret("issued", nil)
	secret.Labels = nil
	for _, c := range []struct {
		spec    string
		issued  string
		refused bool
	}{
		{"exporter: {tlsSecret: NAME}", secret.Name, false},
		{"exporter: {tlsSecret: NAME}", "", true},
		{"registryAuthSecret: NAME", secret.Name, true},
	} {
		in := Inputs{Cluster: plan.Cluster{ExporterSecret: c.issued}}
		target := resolveYAML(t, strings.Replace(c.spec, "NAME", secret.Name, 1), in, secret)
		if strings.Contains(target.Fault.Message, "not labelled") != c.refused {
			t.Errorf("%+v: the fault is %q", c, target.Fault.Message)
		}
	}
}

package plan_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

// dockerConfig takes entries as name=user.
func dockerConfig(entries ...string) string {
	for i, entry := range entries {
		name, user, _ := strings.Cut(entry, "=")
		entries[i] = fmt.Sprintf(`%q: {"username": %q, "password": "pw"}`, name, user)
	}
	return `{"auths": {` + strings.Join(entries, ",") + `}}`
}

var hostTable = regexp.MustCompile(`(?m)^\[host\."([^"]*)"\]$`)

// tried lists what containerd would ask for an image of this registry, in order, each as URL or user@URL.
func tried(t *testing.T, live *plan.Live, registry string) string {
	t.Helper()
	content := ""
	for _, dir := range []string{"_default", registry} {
		if i := slices.IndexFunc(live.Files, func(f plan.File) bool { return strings.HasSuffix(f.Path, `\`+dir+`\hosts.toml`) }); i >= 0 {
			content = live.Files[i].Content
		}
	}
	var file struct {
		Server string
		Host   map[string]struct {
			Capabilities []string
			Header       map[string]string
		}
	}
	if err := toml.Unmarshal([]byte(content), &file); err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, match := range hostTable.FindAllStringSubmatch(content, -1) {
		host, name := file.Host[match[1]], strings.TrimPrefix(strings.TrimRight(match[1], "/"), "https://")
		login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(host.Header["Authorization"], "Basic "))
		if user, _, has := strings.Cut(string(login), ":"); has {
			name = user + "@" + name
		}
		if slices.Contains(host.Capabilities, "pull") {
			all = append(all, name)
		}
	}
	if file.Server == "" {
		all = append(all, "source")
	}
	return strings.Join(all, " ")
}

func mirroredAt(mirrors ...string) v1alpha1.PoolSpec {
	return v1alpha1.PoolSpec{RegistryAuthSecret: "logins", Registries: []v1alpha1.Registry{{Host: "images.test", Mirrors: mirrors}}}
}

func TestAMirrorGetsTheLoginThatTheKubeletWouldChoose(t *testing.T) {
	for _, c := range []struct{ mirror, entries, want string }{
		{"m.test/windows", "m.test=all m.test/windows=win m.test/linux=linux", "win@m.test/v2/windows"},
		{"m.test/windows/2022", "m.test=all m.test/windows/=win", "win@m.test/v2/windows/2022"},
		{"m.test/other", "m.test=all m.test/windows=win", "all@m.test/v2/other"},
		{"m.test", "m.test=all m.test/windows=win", "all@m.test/v2 win@m.test/v2"},
		{"m.test/other", "m.test/windows=win", "m.test/v2/other"},
		{"eu.cache.test", "*.cache.test=cache", "cache@eu.cache.test/v2"},
		{"eu.cache.test", "*.cache.test=cache eu.cache.test=eu", "eu@eu.cache.test/v2"},
		{"a.eu.cache.test", "*.cache.test=cache", "a.eu.cache.test/v2"},
		{"m.test:443", "m.test=all", "all@m.test:443/v2"},
		{"m.test", "https://M.test:443/v1/=all", "all@m.test/v2"},
		{"m.test:5000", "m.test=all", "m.test:5000/v2"},
		{"docker.io/corp", "https://index.docker.io/v1/=hub", "hub@registry-1.docker.io/v2/corp"},
		{"http://eu.cache.test", "*.cache.test=cache", "http://eu.cache.test/v2"},
		{"https://m.test/artifactory/api/docker/remote/v2", "m.test=all", "all@m.test/artifactory/api/docker/remote/v2"},
		{"m.test/artifactory/v2/", "m.test/artifactory=all", "all@m.test/artifactory/v2"},
	} {
		live := liveOf(t, mirroredAt(c.mirror), plainCluster, "\ufeff"+dockerConfig(strings.Fields(c.entries)...))
		if got := tried(t, live, "images.test"); got != c.want+" source" {
			t.Errorf("%s with %s: containerd tries %q, want %q and the source", c.mirror, c.entries, got, c.want)
		}
	}
}

func TestAHostGetsThePoolsLoginBeforeTheClustersAndNoneThatItDoesNotUse(t *testing.T) {
	cluster := plan.Cluster{
		RegistryAuth: []byte(dockerConfig("m.test/team=team", "m.test/else=unused", "n.test/team=cluster")),
		Registries: []plan.Registry{{Host: "images.test", Mirrors: []plan.Mirror{
			{Location: "m.test/v2", Repository: "/team/app"}, {Location: "n.test/v2", Repository: "/team/app"},
		}}},
	}
	const want = "team@m.test/v2 pool@n.test/v2 source"
	if got := tried(t, liveOf(t, v1alpha1.PoolSpec{}, cluster, dockerConfig("n.test=pool")), "images.test"); got != want {
		t.Errorf("containerd tries %q, want %q", got, want)
	}
}

func TestThePauseImageGetsItsLogin(t *testing.T) {
	for _, c := range []struct{ pool, registry, want string }{
		{`payload: {pauseImage: "r.test/k8s/pause:3"}`, "r.test", "k8s@r.test/v2 source"},
		{`payload: {pauseImage: "r.test/pause@sha256:ab"}`, "r.test", "all@r.test/v2 source"},
		{`payload: {pauseImage: "corp/pause"}`, "docker.io", "hub@registry-1.docker.io/v2 source"},
		{`payload: {pauseImage: "open.test/pause"}`, "open.test", "source"},
		{`{payload: {pauseImage: r.test/pause}, registries: [{host: r.test, mirrors: [m.test]}]}`, "r.test", "m.test/v2 all@r.test/v2 source"},
		{`{payload: {pauseImage: r.test/p}, registries: [{host: r.test, mirrors: [m.test], neverContactSource: true}]}`, "r.test", "m.test/v2"},
		{`registries: [{host: registry.k8s.io, mirrors: [r.test/k8s]}]`, "registry.k8s.io", "k8s@r.test/v2/k8s source"},
	} {
		live := liveOf(t, poolFrom(t, c.pool), plainCluster, dockerConfig("r.test=all", "r.test/k8s=k8s", "index.docker.io=hub"))
		if got := tried(t, live, c.registry); got != c.want {
			t.Errorf("%s: containerd tries %q, want %q", c.pool, got, c.want)
		}
	}
}

func TestASecretWithNoUsableLoginSaysWhy(t *testing.T) {
	desktop, err := os.ReadFile("testdata/pools/registry-login-elsewhere.json")
	if err != nil {
		t.Fatal(err)
	}
	for config, want := range map[string]string{
		string(desktop): `the Secret logins has no usable login for repo.lab.test: Docker keeps the password in the credential helper "desktop"`,

		`{"credHelpers": {"repo.lab.test": "ecr-login"}}`:                       `credential helper "ecr-login"`,
		`{"auths": {"repo.lab.test": {"auth": "me:hunter2"}}}`:                  "not the base64 of user:password",
		`{"auths": {"repo.lab.test": {"auth": "MDo=", "identitytoken": "hu"}}}`: "only an identitytoken",

		dockerConfig("repo.lab.test:5000=me", "public.test=me"): "another port or path: repo.lab.test:5000",
		dockerConfig("repo.lab.tset=me"):                        "no such entry",
		dockerConfig("repo.lab.test=me"):                        "",
	} {
		notice := liveOf(t, mirroredAt("repo.lab.test", "public.test"), plainCluster, config).Notice()
		if (notice.Code == reason.RegistryLoginMissing) != (want != "") || !strings.Contains(notice.Message, want) ||
			strings.Contains(notice.Message, "hunter2") {
			t.Errorf("%s: got %q, want %q", config, notice, want)
		}
	}
}

func TestOnlyAContainerdBefore21GetsLoginsInItsConfig(t *testing.T) {
	for version, want := range map[string]string{"1.7.27": "bWU6cHc=", "2.0.5": "bWU6cHc=", "2.1.0": ""} {
		spec := mirroredAt("m.test:5000/a", "m.test:5000/b")
		spec.Payload.Containerd = &v1alpha1.Download{Version: version}
		_, revision := revisionOf(t, spec)
		content := fileNamed(t, revision.Files, "containerd.toml").Content
		live := liveOf(t, spec, plainCluster, dockerConfig("m.test:5000=me"))
		for _, addition := range plan.Render(revision, live, plan.Host{}).GetLive().GetAdditions() {
			content += string(addition.GetContent())
		}
		var config struct {
			Plugins map[string]struct {
				Registry struct {
					Configs map[string]struct{ Auth struct{ Auth string } }
				}
			}
		}
		if err := toml.Unmarshal([]byte(content), &config); err != nil {
			t.Fatal(err)
		}
		if got := config.Plugins["io.containerd.grpc.v1.cri"].Registry.Configs["m.test:5000"].Auth.Auth; got != want {
			t.Errorf("containerd %s has the login %q, want %q", version, got, want)
		}
	}
}

func TestASourceThatTheClusterForbidsStaysSoUntilThePoolAllowsIt(t *testing.T) {
	part := plan.Registry{Host: "a.test", NeverContactSource: true, OnlyParts: []string{"a.test/app"}, Ignored: []string{"a rule"}}
	domain := plan.Registry{Host: "*.a.test", NeverContactSource: true, OnlyParts: []string{"*.a.test"}}
	whole := plan.Registry{Host: "a.test", NeverContactSource: true, Mirrors: []plan.Mirror{{Location: "m.test"}}}
	unused := plan.Registry{Host: "a.test", Ignored: []string{"a rule"}}
	for _, c := range []struct {
		cluster              plan.Registry
		pool, registry, want string
		code                 reason.Code
	}{
		{part, `{}`, "a.test", "", reason.RegistryBlocked},
		{part, `{}`, "b.test", "source", reason.RegistryBlocked},
		{part, `mirrorSourcePolicies: {A.test: NeverContactSource}`, "a.test", "", ""},
		{part, `mirrorSourcePolicies: {a.test: AllowContactingSource}`, "a.test", "source", ""},
		{part, `registries: [{host: a.test, mirrors: [p.test]}]`, "a.test", "p.test/v2", reason.RegistryBlocked},
		{part, `registries: [{host: a.test, mirrors: [p.test], neverContactSource: true}]`, "a.test", "p.test/v2", ""},
		{whole, `{}`, "a.test", "m.test/v2", ""},
		{whole, `mirrorSourcePolicies: {a.test: AllowContactingSource}`, "a.test", "m.test/v2 source", ""},
		{unused, `{}`, "a.test", "source", reason.MirrorRuleIgnored},
		{unused, `mirrorSourcePolicies: {a.test: AllowContactingSource}`, "a.test", "source", ""},
		{domain, `{}`, "eu.a.test", "", reason.RegistryBlocked},
		{domain, `{}`, "registry.k8s.io", "source", reason.RegistryBlocked},
		{domain, `payload: {pauseImage: eu.a.test/pause}`, "eu.a.test", "", reason.RegistryBlocked},
		{domain, `registries: [{host: eu.a.test, mirrors: [p.test]}]`, "eu.a.test", "p.test/v2", reason.RegistryBlocked},
		{domain, `mirrorSourcePolicies: {"*.a.test": NeverContactSource, b.test: AllowContactingSource}`, "b.test", "source", ""},
		{domain, `mirrorSourcePolicies: {"*.a.test": AllowContactingSource}`, "eu.a.test", "source", ""},
	} {
		live := liveOf(t, poolFrom(t, c.pool), plan.Cluster{Registries: []plan.Registry{c.cluster}}, "")
		if got := tried(t, live, c.registry); got != c.want || live.Notice().Code != c.code {
			t.Errorf("%s under %s: %s is pulled from %q, with %q; want %q and %q", c.pool, c.cluster.Host, c.registry, got, live.Notice(),
				c.want, c.code)
		}
	}
}

package plan_test

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/plan/network"
)

func TestAProxyWrittenAsForWindowsIsTheSameAsGosSpelling(t *testing.T) {
	const proxy = "http://proxy.example.test:3128"
	pool := func(p v1alpha1.Proxy) v1alpha1.PoolSpec { return v1alpha1.PoolSpec{Proxy: &p} }
	bypass := func(list string) v1alpha1.PoolSpec { return pool(v1alpha1.Proxy{HTTPSProxy: proxy, NoProxy: list}) }
	for _, c := range []struct{ typed, same v1alpha1.PoolSpec }{
		{poolInFile(t, "proxy-no-scheme.yaml"), bypass("")},
		{poolInFile(t, "proxy-block.yaml"), bypass(".example.test,registry.example.test")},
		{poolInFile(t, "proxy-semicolons.yaml"), bypass("*.example.test,registry.example.test")},
		{bypass("a b\r\nc; <local>"), bypass("a,b,c")},
		{bypass("10.*;192.168.*.*;172.16.5.*;[fd00::1]"), bypass("10.0.0.0/8,192.168.0.0/16,172.16.5.0/24,fd00::1")},
		{bypass("*corp.test;https://a.test:8443/"), bypass("corp.test,a.test:8443")},
		{pool(v1alpha1.Proxy{HTTPSProxy: " " + proxy + "\n"}), bypass("")},
		{pool(v1alpha1.Proxy{HTTPProxy: "http=a:80;https=b:81"}), pool(v1alpha1.Proxy{HTTPProxy: "http://a:80", HTTPSProxy: "http://b:81"})},
	} {
		key, revision := revisionOf(t, c.typed)
		if wantKey, want := revisionOf(t, c.same); key != wantKey || revision.Name != want.Name {
			t.Errorf("%+v gives %q, want %q", c.typed.Proxy, revision.Services[1].Env, want.Services[1].Env)
		}
	}
}

func TestAProxyThatGoWouldMisreadIsRefusedByName(t *testing.T) {
	for proxy, want := range map[string]string{
		`{noProxy: "a,build*"}`:                    `"build*" would match nothing`,
		`{noProxy: 172.16.1*}`:                     "a network such as 10.0.0.0/8",
		`{noProxy: 10.0.0.0/33}`:                   "would match nothing",
		`{httpsProxy: "a:1;b:2"}`:                  "httpsProxy must be one proxy",
		`{httpsProxy: "a:99999"}`:                  "a port above 65535",
		`{httpsProxy: "http=a:1"}`:                 "none for https",
		`{httpProxy: "http://wpad.test/wpad.dat"}`: "setup script",
	} {
		if err := plan.Validate(poolFrom(t, "proxy: "+proxy)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", proxy, err, want)
		}
	}
}

func TestNoProgramOnAHostSendsTheClusterToTheProxy(t *testing.T) {
	flannel, azure := plainCluster, plainCluster
	flannel.Network = v1alpha1.NetworkFlannel
	flannel.Flannel = network.Settings{PodCIDR: "10.244.0.0/16", ServiceCIDRs: []string{"10.96.0.0/16"}}
	azure.Network, azure.OpenShift = v1alpha1.NetworkHybridOverlay, &plan.OpenShift{Platform: plan.PlatformAzure}
	for pool, cluster := range map[string]plan.Cluster{`{}`: flannel, `payload: {wmco: "file:///wmco"}`: azure} {
		cluster.Ranges = plan.NewRanges([]string{"10.96.0.0/16", "fd00::/112"}, []string{"10.244.0.0/16"})
		spec := poolFrom(t, pool)
		spec.Proxy = &v1alpha1.Proxy{HTTPProxy: "proxy.test:3128", HTTPSProxy: "proxy.test:3128", NoProxy: "10.96.0.0/24"}
		in, err := plan.NewInputs(spec, cluster, cluster.Version)
		if err != nil {
			t.Fatal(err)
		}
		revision, err := plan.Resolve(in)
		if err != nil || len(revision.Services) < 4 {
			t.Fatalf("got %v and the error %v", revision, err)
		}
		for _, service := range revision.Services {
			for host, want := range map[string]bool{
				"api.test:6443": false, "10.96.9.9": false, "[fd00::a]": false, "10.244.1.2": false, "localhost:10248": false, "127.0.0.2": false,
				"169.254.169.254": cluster.OpenShift == nil, "registry.example.test": true,
			} {
				if got := usesProxy(service.Env, host); got != want {
					t.Errorf("%s uses the proxy for %s: %t, with %q", service.Name, host, got, service.Env)
				}
			}
		}
	}
}

func usesProxy(env []string, host string) bool {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	config := httpproxy.Config{HTTPProxy: values["HTTP_PROXY"], HTTPSProxy: values["HTTPS_PROXY"], NoProxy: values["NO_PROXY"]}
	proxy, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: host})
	return proxy != nil
}

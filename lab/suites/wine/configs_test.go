//go:build wine

package wine

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/runtime"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	providerconfig "k8s.io/kubelet/config/v1"
	kubeletconfigv1 "k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/toolchain"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const workersProviders = `apiVersion: kubelet.config.k8s.io/v1
kind: CredentialProviderConfig
providers:
- name: ecr-credential-provider
  apiVersion: credentialprovider.kubelet.k8s.io/v1
  defaultCacheDuration: 12h
  matchImages: ["*.registry.lab.test"]
`

// variant changes a default pool on plain Kubernetes.
type variant func(*v1alpha1.PoolSpec, *plan.Cluster, *plan.Secrets)

func onOpenShift(platform string) variant {
	return func(pool *v1alpha1.PoolSpec, cluster *plan.Cluster, _ *plan.Secrets) {
		pool.Payload.WMCO, cluster.Network = "file:///payload", v1alpha1.NetworkHybridOverlay
		cluster.OpenShift = &plan.OpenShift{
			Platform: platform, MetadataURL: "http://127.0.0.1:1", ServiceNetwork: "198.19.0.0/16", CloudProvider: "external", CredentialProviders: workersProviders,
		}
	}
}

func withEverySetting(pool *v1alpha1.PoolSpec, cluster *plan.Cluster, secrets *plan.Secrets) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	secrets.ExporterCert, secrets.ExporterKey = []byte(certificateOf(server)), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	secrets.RegistryAuth = []byte(`{"auths": {"a.lab.test": {"username": "u", "password": "p"}}}`)
	pool.Host.DataRoot, pool.TrustedCAs, pool.Exporter = `C:\données k8s`, certificateOf(server), &v1alpha1.Exporter{}
	pool.Kubelet = &runtime.RawExtension{Raw: []byte(`{"maxPods": 77, "evictionHard": {"memory.available": "1Gi"}}`)}
	pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test:5000", Mirrors: []string{"a.lab.test/x", "http://b.lab.test"}, NeverContactSource: true}}
	cluster.Registries = []plan.Registry{{Host: "other.lab.test", Mirrors: []plan.Mirror{{Location: "a.lab.test", DigestOnly: true}}}}
}

func certificateOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// render returns a plan, and all the files that it puts on a host.
func render(e *labtest.Env, h *lab.Host, edit variant) (*pb.Plan, []*pb.File) {
	e.T.Helper()
	ca, err := os.ReadFile(e.Downloads.CAFile)
	e.Must(err)
	var pool v1alpha1.PoolSpec
	var secrets plan.Secrets
	cluster := plan.Cluster{APIServer: e.Cluster.REST.Host, CA: string(ca), KubeletClientCA: string(ca), DNS: []string{"198.19.0.10"}, Domain: "cluster.local"}
	edit(&pool, &cluster, &secrets)
	inputs, err := plan.NewInputs(pool, cluster, toolchain.SourceVersion)
	e.Must(err)
	revision, resolveErr := plan.Resolve(inputs)
	live, liveErr := plan.NewLive(pool, cluster, secrets)
	e.Must(errors.Join(resolveErr, liveErr))
	p := plan.Render(revision, live, plan.Host{ID: "id", NodeName: h.Name, NodeIP: h.Address})
	fill := strings.NewReplacer("${POD_SUBNET}", "198.19.1.0/24", "${MANAGEMENT_IP}", h.Address, "${SOURCE_VIP}", "198.19.1.2")
	for _, template := range p.GetOverlay().GetTemplates() {
		template.Content = []byte(fill.Replace(string(template.GetContent())))
	}
	return p, slices.Concat(p.GetFiles(), p.GetLive().GetFiles(), p.GetOverlay().GetTemplates())
}

func TestEveryRenderedConfigIsOneThatItsBinaryUnderstands(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	for name, edit := range map[string]variant{
		"defaults":      func(pool *v1alpha1.PoolSpec, _ *plan.Cluster, _ *plan.Secrets) { pool.Exporter = &v1alpha1.Exporter{} },
		"every setting": withEverySetting,
		"containerd 1.7": func(pool *v1alpha1.PoolSpec, _ *plan.Cluster, _ *plan.Secrets) {
			pool.Payload.Containerd = &v1alpha1.Download{Version: "1.7.27"}
		},
		"OpenShift on AWS":   onOpenShift(plan.PlatformAWS),
		"OpenShift on Azure": onOpenShift(plan.PlatformAzure),
	} {
		p, files := render(e, h, edit)
		c := checker{e, h, p, t.TempDir()}
		for _, file := range files {
			c.write(file.GetPath(), file.GetContent())
		}
		for _, file := range files {
			if err := c.check(file); err != nil {
				t.Errorf("%s: %s: %v", name, file.GetPath(), err)
			}
		}
	}
}

// The kubelet and containerd go on after an unknown field, so a check that saw only exit codes would pass anything.
func TestTheConfigChecksNoticeAnUnknownField(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	p, files := render(e, h, withEverySetting)
	c := checker{e, h, p, t.TempDir()}
	for _, file := range files {
		c.write(file.GetPath(), file.GetContent())
	}
	misspell := strings.NewReplacer("maxPods", "maxPod", "conf_dir", "config_dir", "override_path", "overide", "key_file", "keyfile")
	var noticed []string
	for _, file := range files {
		if content := misspell.Replace(string(file.GetContent())); content != string(file.GetContent()) {
			c.write(file.GetPath(), []byte(content))
			if c.check(&pb.File{Path: file.GetPath(), Content: []byte(content)}) != nil {
				noticed = append(noticed, winpath.Base(file.GetPath()))
			}
		}
	}
	if want := []string{"containerd.toml", "kubelet.json", "hosts.toml", "hosts.toml", "exporter-web.yaml"}; !slices.Equal(noticed, want) || c.startKubelet() == nil {
		t.Errorf("noticed the fault in %q, want %q and the kubelet's own complaint", noticed, want)
	}
}

// checker judges the files of a plan. They are on the host, and in dir under their whole Windows paths.
type checker struct {
	*labtest.Env
	host *lab.Host
	plan *pb.Plan
	dir  string
}

func (c checker) write(path string, content []byte) {
	c.Must(errors.Join(c.host.WriteFile(path, content), os.WriteFile(filepath.Join(c.dir, path), content, 0o600)))
}

func (c checker) check(file *pb.File) error {
	content, name := file.GetContent(), winpath.Base(file.GetPath())
	switch name {
	case "kubelet.json":
		return errors.Join(decodeStrictly[kubeletconfigv1.KubeletConfiguration](content), c.startKubelet())
	case "kube-proxy.json":
		return decodeStrictly[proxyconfig.KubeProxyConfiguration](content)
	case "credential-providers.yaml":
		return decodeStrictly[providerconfig.CredentialProviderConfig](content)
	case "containerd.toml":
		return c.dumpContainerd()
	case "hosts.toml":
		return toml.NewDecoder(strings.NewReader(string(content))).DisallowUnknownFields().Decode(&hostsFile{})
	case "cni.conf":
		return json.Unmarshal(content, &struct{}{}) // The real containerd loads it in TestTheRealContainerdTakesOurMirrorsAndNetwork.
	case "exporter.yaml":
		return decodeStrictly[exporterSettings](content)
	case "exporter-web.yaml":
		// promtool reads it with the exporter's own library.
		return toolchain.Run(c.Ctx, c.dir, nil, c.tool("promtool"), "check", "web-config", file.GetPath())
	}
	switch filepath.Ext(name) {
	case ".kubeconfig":
		return decodeStrictly[clientcmdv1.Config](content)
	case ".crt", ".key":
		if block, _ := pem.Decode(content); block == nil {
			return errors.New("it is not PEM")
		}
		return nil
	case ".token":
		return nil
	}
	return errors.New("this test has no check for it")
}

// hostsFile has the fields of containerd's hosts.toml that Casement uses. containerd keeps its own type private,
// and TestTheRealContainerdTakesOurMirrorsAndNetwork shows each of them at work.
type hostsFile struct {
	hostSettings
	Server string
	Host   map[string]hostSettings
}

type hostSettings struct {
	Capabilities []string
	CA           string
	OverridePath bool `toml:"override_path"`
	Header       map[string]string
}

// exporterSettings is the part of windows_exporter 0.31's config file that a plan sets.
type exporterSettings struct {
	Collector struct {
		Container struct {
			StateDir string `json:"containerd-state-dir"`
		} `json:"container"`
	} `json:"collector"`
}

func decodeStrictly[T any](content []byte) error {
	data, err := yaml.YAMLToJSONStrict(content)
	if err != nil {
		return err
	}
	faults, err := strictjson.UnmarshalStrict(data, new(T))
	return errors.Join(append(faults, err)...)
}

func (c checker) tool(name string) string {
	path, err := toolchain.Path(c.Ctx, name)
	c.Must(err)
	return path
}

// run runs the real binary of a service, with the plan's arguments and then more.
func (c checker) run(service string, more ...string) (string, error) {
	i := slices.IndexFunc(c.plan.GetServices(), func(s *pb.Service) bool { return s.GetName() == service })
	return c.host.Wine.Run(c.Ctx, c.tool(service+".exe"), slices.Concat(c.plan.GetServices()[i].GetArgs(), more)...)
}

// startKubelet wants the kubelet to get past its flags and its config, as far as the join token that it lacks.
func (c checker) startKubelet() error {
	output, _ := c.run("kubelet")
	if !strings.Contains(output, "unable to load bootstrap kubeconfig") || strings.Contains(output, "lenient") {
		lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.Contains(line, "FLAG:") })
		return fmt.Errorf("the kubelet says:\n%s", strings.Join(lines, "\n"))
	}
	return nil
}

func (c checker) dumpContainerd() error {
	output, err := c.run("containerd", "config", "dump")
	if err != nil || strings.Contains(output, "unknown key") {
		return fmt.Errorf("containerd says (%w):\n%.1000s", err, output)
	}
	for _, want := range []string{`config\registries'`, "pause:3.", "'30m'"} {
		if !strings.Contains(output, want) {
			return fmt.Errorf("containerd has dropped %s", want)
		}
	}
	return nil
}

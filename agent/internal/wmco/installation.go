package wmco

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/apply"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/internal/nodeproof"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// How WMCO lays a host out.
const (
	wmcoHome         = `C:\k`
	wmcoDaemon       = "windows-instance-config-daemon"
	wmcoCloudManager = "cloud-node-manager"
	wmcoOverlay      = "hybrid-overlay-node"
	wmcoNetwork      = "OVNKubernetesHybridOverlayNetwork"
	wmcoPipe         = `\\.\pipe\containerd-containerd`
	wmcoRoots        = wmcoHome + `\imported-certs.pem`
)

// wmcoFiles are the files and whole directories that WMCO makes. Anything else in C:\k or C:\Temp is a person's.
var wmcoFiles = slices.Concat(
	inDir(wmcoHome, "containerd", "cni", "tls", "wicd-certs", `etc\kubernetes\manifests`,
		"kubelet.exe", "kube-proxy.exe", "kube-log-runner.exe", "csi-proxy.exe", "windows_exporter.exe", "hybrid-overlay-node.exe",
		"ecr-credential-provider.exe", "azure-cloud-node-manager.exe", "kubelet.conf", "kubelet-ca.crt", "bootstrap-kubeconfig",
		"bootstrap-ca.crt", "kubeconfig", "kube-proxy.conf", "wicd-kubeconfig", "ca-bundle.crt", "imported-certs.pem", "cloud.conf",
		"credential-provider-config.yaml", wmcoDaemon+".exe"),
	inDir(`C:\Temp`, "hns.psm1", "gcp-get-hostname.ps1", "windows-defender-exclusion.ps1", "network-conf.ps1"),
)

// wmcoVariables are set machine-wide by WMCO's daemon. It deletes those that the cluster's proxy lacks, so none is a person's.
var wmcoVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}

func inDir(dir string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, winpath.Join(dir, name))
	}
	return paths
}

func isWMCOFile(path string) bool {
	return slices.ContainsFunc(wmcoFiles, func(own string) bool { return winpath.Within(path, own) })
}

func isWMCOService(config host.ServiceConfig) bool {
	return len(config.Command) > 0 && isWMCOFile(config.Command[0])
}

// wmcoPlan describes all that WMCO may run, in start order. Its daemon is not among it.
func wmcoPlan() *casementv1.Plan {
	service := func(name, log string, need casementv1.Need, after ...string) *casementv1.Service {
		return &casementv1.Service{Name: name, LogPath: `C:\var\log\` + log + `\` + log + ".log", Need: need, DependsOn: after}
	}
	const none = casementv1.Need_NEED_UNSPECIFIED
	return &casementv1.Plan{
		Folders: []*casementv1.Folder{
			{Path: `C:\var\lib\kubelet`, Disposal: casementv1.Disposal_DISPOSAL_PURGE},
			{Path: `C:\var\lib\cni`, Disposal: casementv1.Disposal_DISPOSAL_PURGE},
		},
		Services: []*casementv1.Service{
			service("containerd", "containerd", none),
			service("kubelet", "kubelet", none, "containerd"),
			service("windows_exporter", "windows_exporter", none),
			service(wmcoOverlay, "hybrid-overlay", casementv1.Need_NEED_CERTIFICATE, "kubelet"),
			service("csi-proxy", "csi-proxy", none),
			service("kube-proxy", "kube-proxy", casementv1.Need_NEED_NETWORK, wmcoOverlay),
			service(wmcoCloudManager, wmcoCloudManager, none),
		},
		Kubelet: &casementv1.Kubelet{
			Service: "kubelet", KubeconfigPath: wmcoHome + `\kubeconfig`, BootstrapKubeconfigPath: wmcoHome + `\bootstrap-kubeconfig`,
			CertDir: `C:\var\lib\kubelet\pki`,
		},
		Overlay: &casementv1.Overlay{
			Service: wmcoOverlay, Network: wmcoNetwork, Networks: []string{"Base" + wmcoNetwork, wmcoNetwork}, Endpoint: "VIPEndpoint",
		},
	}
}

// findWMCO returns nil unless WMCO configured the host. Other installers use C:\k too, but have no such daemon.
func (m *Migration) findWMCO() (*state.WMCO, error) {
	if there, err := m.Disk.Exists(winpath.Join(wmcoHome, wmcoDaemon+".exe")); !there {
		return nil, err
	}
	plan := wmcoPlan()
	found, all := &state.WMCO{Plan: state.Plan{Plan: plan}}, plan.GetServices()
	plan.Services = nil
	for _, service := range append(all, &casementv1.Service{Name: wmcoDaemon}) {
		config, err := m.Services.Config(service.GetName())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("reading the service %s: %w", service.GetName(), err)
		}
		if !isWMCOService(config) {
			continue
		}
		found.Services = append(found.Services, state.Service{Name: service.GetName(), Command: config.Command, Start: config.Start})
		if service.GetName() != wmcoDaemon {
			plan.Services = append(plan.Services, service)
		}
	}
	if local.FindService(plan, "kubelet") == nil {
		return nil, nil
	}
	return found, nil
}

// wmcoTemplates aims a plan's templates at the files that WMCO's services read.
func wmcoTemplates(plan *casementv1.Plan) (templates []*casementv1.File) {
	quoted := func(path string) []byte { return fmt.Appendf(nil, "%q", path) }
	for _, template := range plan.GetOverlay().GetTemplates() {
		path := wmcoHome + `\cni\config\cni.conf`
		if local.HasPath(local.FindService(plan, "kube-proxy").GetConfigFiles(), template.GetPath()) {
			path = wmcoHome + `\kube-proxy.conf`
		}
		content := bytes.ReplaceAll(template.GetContent(),
			quoted(plan.GetKubelet().GetKubeconfigPath()), quoted(wmcoPlan().GetKubelet().GetKubeconfigPath()))
		templates = append(templates, &casementv1.File{Path: path, Content: content})
	}
	return templates
}

// Phase says how far the host has come from WMCO, and is empty if it has nothing of WMCO's.
func (m *Migration) Phase() string {
	switch s := m.State; {
	case s == nil || s.WMCO == nil && s.Plan.Plan == nil:
		if found, _ := m.findWMCO(); found == nil {
			return ""
		}
	case s.WMCO == nil:
		return ""
	case s.Plan.Plan != nil:
		return "Moved"
	case s.WMCO.Secured && !s.Removing:
		// A WMCO that ran again meanwhile may have put its daemon back.
		if _, err := m.Services.Config(wmcoDaemon); errors.Is(err, fs.ErrNotExist) {
			return "Secured"
		}
	}
	return "Pending"
}

// Prove shows which Node the host is. With no answer, the watcher says what is missing.
func (m *Migration) Prove(challenge string, results *casementv1.CheckResults) {
	if challenge == "" || m.Phase() == "" {
		return
	}
	if credential, err := m.Disk.Read(apply.ClientCertificatePath(wmcoPlan().GetKubelet()), local.MaxCredentialFile); err == nil {
		results.KubeletCertificates, results.Signature, _ = nodeproof.Sign(credential, challenge)
	}
}

package plan

import (
	"cmp"
	"errors"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/casement-project/casement/api/v1alpha1"
)

// OpenShift is what an OpenShift cluster adds to a revision's inputs.
type OpenShift struct {
	// Platform is spelt as in the Infrastructure's status.
	Platform string `json:"platform,omitempty"`
	// MetadataURL replaces the platform's own metadata service.
	MetadataURL    string `json:"metadataURL,omitempty"`
	ServiceNetwork string `json:"serviceNetwork,omitempty"`
	VXLANPort      uint32 `json:"vxlanPort,omitempty"`
	// CloudProvider, CloudConfig and CredentialProviders are what the Linux workers' kubelets have.
	CloudProvider       string `json:"cloudProvider,omitempty"`
	CloudConfig         string `json:"cloudConfig,omitempty"`
	CredentialProviders string `json:"credentialProviders,omitempty"`
}

const openShiftPauseImage = "mcr.microsoft.com/oss/kubernetes/pause:3.9"

// openShiftKubelet lies between Casement's kubelet settings and the pool's. The log settings serve `oc adm node-logs`.
const openShiftKubelet = `{
  "enableSystemLogHandler": true,
  "enableSystemLogQuery": true,
  "kubeAPIBurst": 100,
  "kubeAPIQPS": 50,
  "maxPods": 250
}`

const logQueryGate = `{"featureGates": {"NodeLogQuery": true}}`

// wmcoDirs says where in WMCO's payload each binary is, if not at the top.
var wmcoDirs = map[string]string{
	"kubelet.exe": "kube-node/", "kube-proxy.exe": "kube-node/",
	"containerd.exe": "containerd/", "containerd-shim-runhcs-v1.exe": "containerd/",
	"host-local.exe": "cni/", "win-bridge.exe": "cni/", "win-overlay.exe": "cni/",
	"csi-proxy.exe": "csi-proxy/", "windows_exporter.exe": "windows-exporter/",
}

// fromWMCO stands for WMCO's payload where a download is expected.
var fromWMCO = v1alpha1.Download{URL: "wmco"}

// takeOpenShift completes the inputs. WMCO's kubelet is built for its cluster, so it needs no default version.
func (in *Inputs) takeOpenShift(spec v1alpha1.PoolSpec, cluster Cluster) {
	in.OpenShift = cluster.OpenShift
	if p := spec.Payload; p.WMCO != "" && p.Kubelet == nil && !p.FollowControlPlane {
		in.Payload.Kubelet = nil
	}
}

// prepareOpenShift sets the defaults that differ from plain Kubernetes.
func prepareOpenShift(in *Inputs, dirs *layout) (err error) {
	if dirs.wmco = strings.TrimSuffix(in.Payload.WMCO, "/"); dirs.wmco != "" {
		p := &in.Payload
		p.Kubelet, p.Containerd, p.Exporter = cmp.Or(p.Kubelet, &fromWMCO), cmp.Or(p.Containerd, &fromWMCO), cmp.Or(p.Exporter, &fromWMCO)
	}
	if in.OpenShift == nil {
		return nil
	}
	if dirs.wmco == "" {
		return errors.New("on OpenShift, spec.payload.wmco must name a copy of a WMCO image's /payload directory: " +
			"hybrid-overlay-node and csi-proxy have no other source")
	}
	in.Payload.PauseImage = cmp.Or(in.Payload.PauseImage, openShiftPauseImage)
	if !in.onByDefault(nodeLogQuerySince) {
		if in.Kubelet, err = layOver(logQueryGate, in.Kubelet); err != nil {
			return err
		}
	}
	in.Kubelet, err = layOver(openShiftKubelet, in.Kubelet)
	return err
}

// layOver returns one merge patch in which settings, which may be empty, win over defaults.
func layOver(defaults string, settings []byte) ([]byte, error) {
	if len(settings) == 0 {
		return []byte(defaults), nil
	}
	return jsonpatch.MergeMergePatches([]byte(defaults), settings)
}

func (l layout) wmcoDir(component string) string {
	return l.bin + `\` + component + "-" + digest(l.wmco)
}

// addFromWMCO returns the directory that the files will be in. WMCO packs each file by itself.
// A payload from before 10.21 has them unpacked in the same places, where package payload finds them.
func (r *Revision) addFromWMCO(dirs layout, name string, files ...string) string {
	for _, file := range files {
		r.Components = append(r.Components, Component{
			Name: strings.TrimSuffix(file, ".exe"), URL: dirs.wmco + "/" + wmcoDirs[file] + file + ".tar.gz",
			SHA256URL: dirs.wmco + "/sha256sum", DigestOfFile: true, Files: []string{file}, Folder: dirs.wmcoDir(name),
		})
	}
	return dirs.wmcoDir(name)
}

func addOpenShift(r *Revision, in Inputs, dirs layout) error {
	if in.OpenShift == nil {
		return nil
	}
	if err := addPlatform(r, in, dirs); err != nil {
		return err
	}
	// WMCO set its proxy for the whole machine, so a variable that is not wanted must be emptied.
	for i := range r.Services {
		s := &r.Services[i]
		env := []string{"HTTP_PROXY=" + in.Proxy.HTTPProxy, "HTTPS_PROXY=" + in.Proxy.HTTPSProxy, "NO_PROXY=" + in.noProxy()}
		for _, entry := range s.Env {
			if !strings.Contains(entry, "_PROXY=") {
				env = append(env, entry)
			}
		}
		s.Env = env
	}
	return nil
}

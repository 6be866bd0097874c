package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	"github.com/casement-project/casement/api/v1alpha1"
)

const kubeletService = "kubelet"

// kubeletBase is JSON, not upstream's struct, whose zero values would be written out or lost.
// The kubelet runs what it finds in volumePluginDir, and any user could add to the default one.
const kubeletBase = `{
  "apiVersion": "kubelet.config.k8s.io/v1beta1",
  "kind": "KubeletConfiguration",
  "authentication": {"anonymous": {"enabled": false}, "webhook": {"enabled": true}},
  "authorization": {"mode": "Webhook"},
  "cgroupsPerQOS": false,
  "containerLogMaxSize": "50Mi",
  "containerRuntimeEndpoint": "npipe://./pipe/containerd-containerd",
  "enforceNodeAllocatable": ["none"],
  "evictionHard": {"imagefs.available": "15%", "memory.available": "500Mi", "nodefs.available": "10%"},
  "registerNode": true,
  "registerWithTaints": [{"key": "` + v1alpha1.NodeTaintJoining + `", "effect": "NoSchedule"}],
  "resolvConf": "",
  "rotateCertificates": true,
  "runtimeRequestTimeout": "10m",
  "serializeImagePulls": false,
  "serverTLSBootstrap": true,
  "systemReserved": {"cpu": "500m", "ephemeral-storage": "1Gi", "memory": "2Gi"},
  "podLogsDir": "C:\\var\\log\\pods",
  "volumePluginDir": "C:\\var\\lib\\kubelet\\volume-plugins"
}`

func addKubelet(r *Revision, in Inputs, dirs layout) error {
	config, parsed, err := kubeletConfig(in)
	if err != nil {
		return fmt.Errorf("spec.kubelet: %w", err)
	}
	if err := checkGateNames(in, parsed.FeatureGates); err != nil {
		return err
	}
	download := kubeletRelease.download(in.Payload.Kubelet, "", in.Payload.Mirror)
	if download.Version != "" {
		r.KubeletVersion = "v" + strings.TrimPrefix(download.Version, "v")
	}
	dir := r.addComponent(dirs, kubeletService, download, "kubelet.exe")
	r.Files = append(r.Files, File{Path: kubeletConfigPath, Content: config})
	r.FirewallRules = append(r.FirewallRules, FirewallRule{Name: "Casement kubelet", Port: uint32(cmp.Or(parsed.Port, KubeletPort))})
	r.Services = append(r.Services, Service{
		Name:    kubeletService,
		Program: dir + `\kubelet.exe`,
		Args: append([]string{
			"--config=" + kubeletConfigPath,
			"--bootstrap-kubeconfig=" + bootstrapPath,
			"--kubeconfig=" + kubeconfigPath,
			"--cert-dir=" + certDir,
			"--root-dir=" + dirs.kubelet,
			"--hostname-override=" + nodeNameHolder,
			"--node-ip=" + nodeIPHolder,
			"--node-labels=node.openshift.io/os_id=Windows," + v1alpha1.NodeLabelRegisteredAs + "=" + hostIDHolder + in.registrationLabels(),
			"--windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS",
			"--v=2",
		}, in.cloudProviderFlags()...),
		Env:         in.proxyEnv(),
		DependsOn:   []string{containerdService},
		ConfigFiles: []string{kubeletConfigPath},
		LogPath:     logPath(kubeletService),
	})
	return nil
}

// kubeletConfig merges the pool's settings over ours. The kubelet only logs an unknown field, so the check is here.
func kubeletConfig(in Inputs) (string, *kubeletconfig.KubeletConfiguration, error) {
	var cluster struct {
		Authentication struct {
			X509 kubeletconfig.KubeletX509Authentication `json:"x509"`
		} `json:"authentication"`
		DNS    []string `json:"clusterDNS,omitempty"`
		Domain string   `json:"clusterDomain,omitempty"`
	}
	cluster.Authentication.X509.ClientCAFile, cluster.DNS, cluster.Domain = clientCAPath, in.DNS, in.Domain
	patch, err := json.Marshal(cluster)
	if err != nil {
		return "", nil, err
	}
	base, ours, err := mergeKubelet([]byte(kubeletBase), patch)
	if err != nil {
		return "", nil, err
	}
	merged, theirs := base, ours
	if len(in.Kubelet) > 0 {
		if merged, theirs, err = mergeKubelet(base, in.Kubelet); err != nil {
			return "", nil, err
		}
	}
	if err := errors.Join(keepsOurFields(ours, theirs), checkKubeletValues(theirs)); err != nil {
		return "", nil, err
	}
	var sorted map[string]any // Marshalling a map sorts it at every level.
	decoder := json.NewDecoder(strings.NewReader(string(merged)))
	decoder.UseNumber()
	if err := decoder.Decode(&sorted); err != nil {
		return "", nil, err
	}
	text, err := json.MarshalIndent(sorted, "", "  ")
	return string(text) + "\n", theirs, err
}

func mergeKubelet(base, patch []byte) ([]byte, *kubeletconfig.KubeletConfiguration, error) {
	merged, err := jsonpatch.MergePatch(base, patch)
	if err != nil {
		return nil, nil, err
	}
	config, err := decodeKubelet(merged)
	return merged, config, err
}

// keepsOurFields refuses settings that would break the join or the trust in it.
func keepsOurFields(ours, theirs *kubeletconfig.KubeletConfiguration) error {
	for _, f := range []struct {
		name string
		same bool
	}{
		{"apiVersion and kind", ours.TypeMeta == theirs.TypeMeta},
		{"authentication.x509.clientCAFile", ours.Authentication.X509 == theirs.Authentication.X509},
		{"containerRuntimeEndpoint", ours.ContainerRuntimeEndpoint == theirs.ContainerRuntimeEndpoint},
		{"registerNode", reflect.DeepEqual(ours.RegisterNode, theirs.RegisterNode)},
		{"registerWithTaints (use spec.taints)", reflect.DeepEqual(ours.RegisterWithTaints, theirs.RegisterWithTaints)},
		{"rotateCertificates", theirs.RotateCertificates},
		{"serverTLSBootstrap", theirs.ServerTLSBootstrap},
	} {
		if !f.same {
			return fmt.Errorf("%s is set by Casement and cannot be changed", f.name)
		}
	}
	return nil
}

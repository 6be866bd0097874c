// Package hybridoverlay is the network mode for OVN-Kubernetes on OpenShift, with the binaries of WMCO's payload.
package hybridoverlay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/plan/part"
)

const (
	overlayService   = "hybrid-overlay-node"
	kubeProxyService = "kube-proxy"
	hnsNetwork       = "OVNKubernetesHybridOverlayNetwork"
	portFlag         = "--hybrid-overlay-vxlan-port="
	defaultPort      = "4789"
	certDir          = part.Home + `\ovn`
)

//nolint:lll // These bytes are hashed into revisions, so they cannot be wrapped.
const cniForm = `{
  "cniVersion": "0.2.0",
  "name": %[1]q,
  "type": "win-overlay",
  "apiVersion": 2,
  "capabilities": {"portMappings": true, "dns": true},
  "ipam": {"type": "host-local", "subnet": "${POD_SUBNET}"},
  "policies": [
    {"name": "EndpointPolicy", "value": {"type": "OutBoundNAT", "settings": {"exceptionList": [%[2]q], "destinationPrefix": "", "needEncap": false}}},
    {"name": "EndpointPolicy", "value": {"type": "SDNRoute", "settings": {"exceptionList": [], "destinationPrefix": %[2]q, "needEncap": true}}},
    {"name": "EndpointPolicy", "value": {"type": "ProviderAddress", "settings": {"providerAddress": "${MANAGEMENT_IP}"}}}
  ]
}
`

const kubeProxyForm = `{
  "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
  "kind": "KubeProxyConfiguration",
  "mode": "kernelspace",%[3]s
  "clientConnection": {"kubeconfig": %[2]q},
  "hostnameOverride": "` + part.NodeName + `",
  "clusterCIDR": "${POD_SUBNET}",
  "winkernel": {"networkName": %[1]q, "sourceVip": "${SOURCE_VIP}", "enableDSR": true}
}
`

// Mode implements network.Mode.
type Mode struct{}

// Plan runs what WMCO runs.
func (Mode) Plan(in network.Inputs, payload network.Payload) (network.Setup, error) {
	if len(in.Settings.ServiceCIDRs) == 0 {
		return network.Setup{}, errors.New("spec.network.mode ovn-hybrid-overlay needs an OpenShift cluster")
	}
	plugins := payload.FromWMCO("cni", "host-local.exe", "win-bridge.exe", "win-overlay.exe")
	return network.Setup{
		CNIBinDir:  plugins.Folder,
		CNIConfDir: network.CNIConfDir,
		Folders:    []part.Folder{{Path: certDir, Restricted: true, Purge: true}, {Path: network.CNIStateDir, Restricted: true, Purge: true}},
		Services:   []part.Service{overlayNode(in, payload), kubeProxy(payload)},
		Overlay: &part.Overlay{
			Service:  overlayService,
			Network:  hnsNetwork,
			Networks: []string{"Base" + hnsNetwork, hnsNetwork},
			Endpoint: "VIPEndpoint",
			Templates: []part.File{
				{Path: network.KubeProxyConfigPath, Content: fmt.Sprintf(kubeProxyForm, hnsNetwork, part.KubeconfigPath, featureGates(in))},
				{Path: network.CNIConfDir + `\cni.conf`, Content: fmt.Sprintf(cniForm, hnsNetwork, in.Settings.ServiceCIDRs[0])},
			},
		},
	}, nil
}

func featureGates(in network.Inputs) string {
	if in.DSRIsDefault {
		return ""
	}
	return "\n" + `  "featureGates": {"WinDSR": true, "WinOverlay": true},`
}

// HasCustomPort reports whether these services were planned with a VXLAN port other than the default.
func HasCustomPort(services []part.Service) bool {
	return slices.ContainsFunc(services, func(s part.Service) bool {
		return slices.ContainsFunc(s.Args, func(arg string) bool { return strings.HasPrefix(arg, portFlag) && arg != portFlag+defaultPort })
	})
}

func overlayNode(in network.Inputs, payload network.Payload) part.Service {
	args := []string{
		"--node=" + part.NodeName,
		"--bootstrap-kubeconfig=" + part.KubeconfigPath,
		"--cert-dir=" + certDir,
		"--cert-duration=24h",
		"--k8s-apiserver=" + in.APIServer,
		"--k8s-cacert=" + part.CAPath,
	}
	if port := in.Settings.VXLANPort; port != 0 {
		args = append(args, fmt.Sprint(portFlag, port))
	}
	return part.Service{
		Name:      overlayService,
		Program:   payload.FromWMCO(overlayService, "hybrid-overlay-node.exe").Folder + `\hybrid-overlay-node.exe`,
		Args:      args,
		DependsOn: []string{part.KubeletService},
		Need:      part.NeedCertificate,
		LogPath:   part.LogPath("hybrid-overlay"), // Where people and must-gather look for it.
	}
}

func kubeProxy(payload network.Payload) part.Service {
	return part.Service{
		Name:        kubeProxyService,
		Program:     payload.FromWMCO(kubeProxyService, "kube-proxy.exe").Folder + `\kube-proxy.exe`,
		Args:        []string{"--config=" + network.KubeProxyConfigPath},
		DependsOn:   []string{overlayService},
		Need:        part.NeedNetwork,
		ConfigFiles: []string{network.KubeProxyConfigPath},
		LogPath:     part.LogPath(kubeProxyService),
	}
}

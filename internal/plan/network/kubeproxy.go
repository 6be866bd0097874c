package network

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/internal/plan/part"
)

const (
	// KubeProxyService is not "kube-proxy", since Calico deletes a service of that name each time its pod starts.
	KubeProxyService = "casement-kube-proxy"
	// KubeProxyConfigPath is written once the network is up.
	KubeProxyConfigPath = part.ConfigDir + `\kube-proxy.json`
)

const kubeProxyConfig = `{
  "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
  "kind": "KubeProxyConfiguration",
  "mode": "kernelspace",%[3]s
  "clientConnection": {"kubeconfig": %[2]q},
  "hostnameOverride": "` + part.NodeName + `",
  "bindAddress": "` + part.NodeIP + `",
  "winkernel": {"networkName": %[1]q, "sourceVip": "${SOURCE_VIP}", "enableDSR": true}
}
`

// KubeProxy plans the official kube-proxy for an HNS network, with the kubelet's identity. It returns the config as a template.
func KubeProxy(in Inputs, payload Payload, hnsNetwork string) (part.Service, part.File, error) {
	binary, err := payload.KubeProxy()
	if err != nil {
		return part.Service{}, part.File{}, err
	}
	service := part.Service{
		Name:        KubeProxyService,
		Program:     binary.Folder + `\kube-proxy.exe`,
		Args:        []string{"--config=" + KubeProxyConfigPath},
		Env:         in.ProxyEnv,
		Need:        part.NeedNetwork,
		ConfigFiles: []string{KubeProxyConfigPath},
		LogPath:     part.LogPath("kube-proxy"),
		RereadsCA:   rereadsCA(binary.Version),
	}
	config := fmt.Sprintf(kubeProxyConfig, hnsNetwork, part.KubeconfigPath, featureGates(binary.Version))
	return service, part.File{Path: KubeProxyConfigPath, Content: config}, nil
}

// rereadsCA spares kube-proxy a restart, which interrupts Services. client-go's ClientsAllowCARotation is on from 1.36.
func rereadsCA(kubeProxyVersion string) bool {
	v, err := version.ParseGeneric(kubeProxyVersion)
	return err == nil && v.AtLeast(version.MajorMinor(1, 36))
}

// featureGates names WinDSR only while it is off by default: a gate that has been removed stops kube-proxy.
func featureGates(kubeProxyVersion string) string {
	if v, err := version.ParseGeneric(kubeProxyVersion); err == nil && v.LessThan(version.MajorMinor(1, 33)) {
		return "\n" + `  "featureGates": {"WinDSR": true},`
	}
	return ""
}

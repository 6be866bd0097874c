package plan

import (
	"errors"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
)

var errNoKubeProxyVersion = errors.New("kube-proxy follows the kubelet: set spec.payload.kubelet.version or spec.payload.kubeProxy")

// networkPayload implements network.Payload.
type networkPayload struct {
	given v1alpha1.Payload
	dirs  layout
	added Revision
}

func (p *networkPayload) add(name string, from v1alpha1.Download, files ...string) network.Binary {
	return network.Binary{Folder: p.added.addComponent(p.dirs, name, from, files...), Version: from.Version}
}

func (p *networkPayload) KubeProxy() (network.Binary, error) {
	kubelet, _ := OfficialVersion(p.given.Kubelet.Version) // Empty for a kubelet that has only a URL.
	download := kubeProxyRelease.download(p.given.KubeProxy, kubelet, p.given.Mirror)
	if download.Version == "" {
		if p.given.KubeProxy == nil || p.given.KubeProxy.URL == "" {
			return network.Binary{}, errNoKubeProxyVersion
		}
		download.Version = kubelet
	}
	return p.add("kube-proxy", download, "kube-proxy.exe"), nil
}

func (p *networkPayload) Flanneld() (network.Binary, error) {
	download, err := flanneldDownload(p.given)
	return p.add("flanneld", download, "flanneld.exe"), err
}

func (p *networkPayload) CNIPlugins(files ...string) (network.Binary, error) {
	download := cniPluginsRelease.pinned(p.given.CNIPlugins, cniPluginsVersion, cniPluginsSHA256, p.given.Mirror)
	return p.add("cni-plugins", download, files...), nil
}

func (p *networkPayload) FromWMCO(name string, files ...string) network.Binary {
	return p.add(name, fromWMCO, files...)
}

func flanneldDownload(p v1alpha1.Payload) (v1alpha1.Download, error) {
	download := flanneldRelease.pinned(p.Flanneld, flanneldVersion, flanneldSHA256, p.Mirror)
	if download.SHA256 == "" && download.SHA256URL == "" {
		return download, errors.New("spec.payload.flanneld needs sha256 or sha256URL, since Flannel publishes no checksum")
	}
	return download, nil
}

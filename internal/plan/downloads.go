package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/casement-project/casement/api/v1alpha1"
)

// The releases that a pool gets unless it names others.
const (
	containerdVersion = "2.4.2"
	exporterVersion   = "0.31.8"
	pauseImage        = "registry.k8s.io/pause:3.10.2"

	// Flannel publishes no checksum. Both of these digests are the ones that RKE2 pins in its Dockerfile.windows.
	flanneldVersion   = "0.28.9"
	flanneldSHA256    = "7d43b3de5635891e68b36458d912a94c2eb94e15d878d486f539309db5845861"
	cniPluginsVersion = "1.9.1"
	cniPluginsSHA256  = "c09a62523d76b32b883b6a9ee824c997b5c3cc8b3caebc8612c2f64fbbe97334"
)

// release is where a project publishes a version, which stands for {v}. Neither URL has a scheme.
type release struct{ file, checksums string }

var (
	kubeletRelease = release{
		"dl.k8s.io/v{v}/bin/windows/amd64/kubelet.exe",
		"dl.k8s.io/v{v}/bin/windows/amd64/kubelet.exe.sha256",
	}
	kubeProxyRelease = release{
		"dl.k8s.io/v{v}/bin/windows/amd64/kube-proxy.exe",
		"dl.k8s.io/v{v}/bin/windows/amd64/kube-proxy.exe.sha256",
	}
	flanneldRelease   = release{file: "github.com/flannel-io/flannel/releases/download/v{v}/flanneld.exe"}
	cniPluginsRelease = release{
		"github.com/containernetworking/plugins/releases/download/v{v}/cni-plugins-windows-amd64-v{v}.tgz",
		"github.com/containernetworking/plugins/releases/download/v{v}/cni-plugins-windows-amd64-v{v}.tgz.sha256",
	}
	containerdRelease = release{
		"github.com/containerd/containerd/releases/download/v{v}/containerd-{v}-windows-amd64.tar.gz",
		"github.com/containerd/containerd/releases/download/v{v}/containerd-{v}-windows-amd64.tar.gz.sha256sum",
	}
	exporterRelease = release{
		"github.com/prometheus-community/windows_exporter/releases/download/v{v}/windows_exporter-{v}-amd64.exe",
		"github.com/prometheus-community/windows_exporter/releases/download/v{v}/sha256sums.txt",
	}
)

// download fills in what a pool left out.
func (r release) download(given *v1alpha1.Download, defaultVersion, mirror string) v1alpha1.Download {
	var d v1alpha1.Download
	if given != nil {
		d = *given
	}
	d.SHA256 = strings.ToLower(d.SHA256)
	if d.URL != "" {
		return d
	}
	d.Version = releaseVersion(cmp.Or(d.Version, defaultVersion))
	base := "https://"
	if mirror != "" {
		base = strings.TrimSuffix(mirror, "/") + "/"
	}
	withVersion := strings.NewReplacer("{v}", strings.TrimPrefix(d.Version, "v"))
	d.URL = base + withVersion.Replace(r.file)
	if d.SHA256 == "" && d.SHA256URL == "" && r.checksums != "" {
		d.SHA256URL = base + withVersion.Replace(r.checksums)
	}
	return d
}

// pinned is download, with a digest for the default version unless the pool gives its own.
func (r release) pinned(given *v1alpha1.Download, defaultVersion, sha256, mirror string) v1alpha1.Download {
	var d v1alpha1.Download
	if given != nil {
		d = *given
	}
	isDefault := d.Version == "" || strings.TrimPrefix(releaseVersion(d.Version), "v") == defaultVersion
	if isDefault && d.URL == "" && d.SHA256 == "" && d.SHA256URL == "" {
		d.SHA256 = sha256
	}
	return r.download(&d, defaultVersion, mirror)
}

var published = regexp.MustCompile(`^v?[0-9]+\.[0-9]+\.[0-9]+(-(alpha|beta|rc)\.?[0-9]+)?`)

// releaseVersion drops a distribution's suffix, and keeps a pre-release's, which its project does publish.
func releaseVersion(given string) string { return cmp.Or(published.FindString(given), given) }

// namesNoRelease reports whether a version's suffix once went into an official URL. A mirror may have had such a file.
func namesNoRelease(p v1alpha1.Payload) bool {
	downloads := []*v1alpha1.Download{p.Kubelet, p.Containerd, p.Exporter, p.KubeProxy, p.Flanneld, p.CNIPlugins}
	return p.Mirror == "" && slices.ContainsFunc(downloads, func(d *v1alpha1.Download) bool {
		return d != nil && d.URL == "" && releaseVersion(d.Version) != d.Version
	})
}

// OfficialVersion drops a distribution's suffix: v1.34.3-eks-1 has the kubelet v1.34.3.
func OfficialVersion(gitVersion string) (string, error) {
	v, err := version.ParseGeneric(gitVersion)
	if err != nil {
		return "", fmt.Errorf("version %q: %w", gitVersion, err)
	}
	return fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch()), nil
}

// MaxKubeletLag is how many minor versions Kubernetes lets a kubelet trail the API server by.
const MaxKubeletLag = 3

// KubeletLag is how many minor versions the revision's kubelet trails the API server by.
// It is negative for a newer kubelet, and zero when a version is not known.
func (r *Revision) KubeletLag(apiServerVersion string) int {
	kubelet, err := version.ParseGeneric(r.KubeletVersion)
	server, serverErr := version.ParseGeneric(apiServerVersion)
	if err != nil || serverErr != nil {
		return 0
	}
	return (int(server.Major())-int(kubelet.Major()))*100 + int(server.Minor()) - int(kubelet.Minor())
}

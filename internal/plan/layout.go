package plan

import (
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/part"
)

// Paths that stay on C: whatever the data root.
const (
	home      = part.Home
	configDir = part.ConfigDir

	kubeletConfigPath    = configDir + `\kubelet.json`
	containerdConfigPath = configDir + `\containerd.toml`
	registriesDir        = configDir + `\registries`
	caPath               = part.CAPath
	clientCAPath         = configDir + `\kubelet-client-ca.crt`
	trustedCAsPath       = configDir + `\trusted-cas.crt`
	exporterConfigPath   = configDir + `\exporter-web.yaml`
	exporterSettingsPath = configDir + `\exporter.yaml`
	exporterCertPath     = configDir + `\exporter.crt`
	exporterKeyPath      = configDir + `\exporter.key`

	kubeletHome    = part.KubeletHome
	certDir        = kubeletHome + `\pki`
	kubeconfigPath = part.KubeconfigPath
	bootstrapPath  = kubeletHome + `\bootstrap-kubeconfig`

	// Calico and Antrea expect these, and do not create them.
	cniBinDir  = `C:\opt\cni\bin`
	cniConfDir = `C:\etc\cni\net.d`

	logDir  = part.LogDir
	criPipe = `\\.\pipe\containerd-containerd`
)

// Ports that a node listens on.
const (
	KubeletPort  = 10250
	ExporterPort = 9182
)

// layout is where the bulky things go.
type layout struct {
	bin        string
	kubelet    string
	containerd string
	// cniBin and cniConf are the network mode's directories, and wmco is the URL of WMCO's payload. Each may be empty.
	cniBin, cniConf, wmco string
}

func layoutFor(dataRoot string) layout {
	root := strings.TrimRight(dataRoot, `\`)
	if root == "" || strings.EqualFold(root, "C:") {
		return layout{bin: home + `\bin`, kubelet: kubeletHome, containerd: `C:\ProgramData\containerd`}
	}
	return layout{bin: root + `\casement\bin`, kubelet: root + `\kubelet`, containerd: root + `\containerd`}
}

// moved reports whether there is a data root. Binaries must then be told of the directories that they assume.
func (l layout) moved() bool { return l.kubelet != kubeletHome }

// needsOwnTemp reports whether image layers must not be unpacked in the system's temporary directory, which is on C: and scanned.
func needsOwnTemp(host v1alpha1.HostSettings) bool {
	return host.DefenderExclusions || layoutFor(host.DataRoot).moved()
}

func logPath(service string) string { return part.LogPath(service) }

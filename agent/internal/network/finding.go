package network

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/winpath"
)

// Kind is a kind of thing that pod networking consists of.
type Kind string

// The kinds, as people read them.
const (
	Service    Kind = "service"
	Process    Kind = "process"
	CNIConfig  Kind = "CNI config"
	HNSNetwork Kind = "HNS network"
)

// Finding is a piece of pod networking that Casement did not set up.
type Finding struct {
	Kind Kind
	// Name is a path for a process or a CNI config.
	Name string
	// Plugin is the first that a CNI config runs.
	Plugin string
}

func (f Finding) String() string { return string(f.Kind) + " " + f.Name }

// CNIConfigDir is where network DaemonSets, and the guides to a manual install, put their config.
const CNIConfigDir = `C:\etc\cni\net.d`

const kubeProxy = "kube-proxy.exe"

var (
	serviceNames = []string{"kube-proxy", "kubeproxy", "flanneld", "caliconode", "calicofelix", "calicoconfd"}
	binaryNames  = []string{kubeProxy, "flanneld.exe", "calico-node.exe"}
	// Windows, Docker and Hyper-V make networks of the other types by themselves.
	podNetworkTypes = []string{"overlay", "l2bridge", "l2tunnel"}
)

// IsKubeProxy reports whether a path is a kube-proxy's.
func IsKubeProxy(path string) bool { return strings.EqualFold(winpath.Base(path), kubeProxy) }

// IsBinary reports whether a path is that of a binary which sets up pod networking.
func IsBinary(path string) bool {
	return slices.Contains(binaryNames, strings.ToLower(winpath.Base(path)))
}

// IsService goes by the name too, since NSSM hides the binary that it runs.
func IsService(name string, command []string) bool {
	return slices.Contains(serviceNames, strings.ToLower(name)) || slices.ContainsFunc(command, IsBinary)
}

// IsPodNetwork leaves out External, which only holds the virtual switch in place.
func IsPodNetwork(n host.Network) bool {
	return slices.Contains(podNetworkTypes, strings.ToLower(n.Type)) && n.Name != "External"
}

// IsCNIConfig reports whether containerd would read a file of this name.
func IsCNIConfig(name string) bool {
	return strings.HasSuffix(name, ".conf") || strings.HasSuffix(name, ".conflist") || strings.HasSuffix(name, ".json")
}

// FirstPlugin returns the plugin that a CNI config or config list runs first, or "".
func FirstPlugin(config []byte) string {
	var parsed struct {
		Type    string
		Plugins []struct{ Type string }
	}
	if json.Unmarshal(config, &parsed) == nil && len(parsed.Plugins) > 0 {
		return parsed.Plugins[0].Type
	}
	return parsed.Type
}

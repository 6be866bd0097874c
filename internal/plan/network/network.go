// Package network is the interface between a plan and its network mode. Each mode has a directory below this one.
package network

import "github.com/casement-project/casement/internal/plan/part"

// Paths of the modes in which Casement runs the network's binaries.
const (
	// CNIConfDir is apart from the directory that DaemonSets write to, so a file left there is never picked up.
	CNIConfDir = part.ConfigDir + `\cni`
	// CNIStateDir holds the host-local plugin's leases.
	CNIStateDir = `C:\var\lib\cni`
)

// Mode is one way to give a node its pod network.
type Mode interface {
	// Plan returns what the mode adds to a revision.
	Plan(in Inputs, payload Payload) (Setup, error)
}

// Inputs are what the pool and the cluster tell a mode.
type Inputs struct {
	APIServer string
	// ProxyEnv is the environment in which the kubelet reaches the API server.
	ProxyEnv []string
	Settings Settings
	// DSRIsDefault is true if every kube-proxy that the API server allows has WinDSR on. It is for one whose version is not known.
	DSRIsDefault bool
}

// Settings describe the cluster's network. Each mode reads the ones that it needs.
type Settings struct {
	PodCIDR      string   `json:"podCIDR,omitempty"`
	ServiceCIDRs []string `json:"serviceCIDRs,omitempty"`
	VNI          uint32   `json:"vni,omitempty"`
	VXLANPort    uint32   `json:"vxlanPort,omitempty"`
}

// Binary is a download on the host.
type Binary struct {
	Folder string
	// Version is empty if the pool does not say.
	Version string
}

// Payload adds downloads to the revision.
type Payload interface {
	KubeProxy() (Binary, error)
	Flanneld() (Binary, error)
	CNIPlugins(files ...string) (Binary, error)
	// FromWMCO takes files from WMCO's payload, into a directory of this name.
	FromWMCO(name string, files ...string) Binary
}

// Setup is what a mode adds to a revision.
type Setup struct {
	// CNIBinDir and CNIConfDir are where containerd looks. Empty means the directories that DaemonSets install into.
	CNIBinDir     string
	CNIConfDir    string
	Folders       []part.Folder
	Files         []part.File
	Services      []part.Service
	FirewallRules []part.FirewallRule
	Overlay       *part.Overlay
}

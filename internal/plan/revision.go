package plan

import (
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/part"
)

// Revision is the part of a plan that takes a drain to change. It is stored as it is,
// so that a later release sends a host the very same thing.
type Revision struct {
	// Name is a digest of the other fields.
	Name           string `json:"name,omitempty"`
	KubeletVersion string `json:"kubeletVersion,omitempty"`
	DataRoot       string `json:"dataRoot,omitempty"`

	Folders            []Folder       `json:"folders,omitempty"`
	Components         []Component    `json:"components,omitempty"`
	Files              []File         `json:"files,omitempty"`
	Services           []Service      `json:"services,omitempty"`
	Features           []string       `json:"features,omitempty"`
	FirewallRules      []FirewallRule `json:"firewallRules,omitempty"`
	DefenderExclusions []string       `json:"defenderExclusions,omitempty"`
	Kubelet            Credentials    `json:"kubelet"`

	Overlay    *Overlay `json:"overlay,omitempty"`
	HostRoutes []string `json:"hostRoutes,omitempty"`
	Naming     *Naming  `json:"naming,omitempty"`

	HostSettings HostSettings `json:"hostSettings,omitzero"`
	PoolFeatures []string     `json:"poolFeatures,omitempty"`
	Scripts      []Script     `json:"scripts,omitempty"`
	// Contents are those of the files in HostSettings, and the texts of Scripts. They are stored apart.
	Contents FileContents `json:"-"`
}

// The pieces that network modes make too.
type (
	Folder       = part.Folder
	File         = part.File
	Service      = part.Service
	FirewallRule = part.FirewallRule
	Overlay      = part.Overlay
)

// Component is the stored form of casementv1.Component.
type Component struct {
	Name      string   `json:"name"`
	URL       string   `json:"url"`
	SHA256    string   `json:"sha256,omitempty"`
	SHA256URL string   `json:"sha256URL,omitempty"`
	Files     []string `json:"files"`
	Folder    string   `json:"folder,omitempty"`

	DigestOfFile bool `json:"digestOfFile,omitempty"`
	Plain        bool `json:"plain,omitempty"`
}

// Credentials is the stored form of casementv1.Kubelet.
type Credentials struct {
	APIServer           string `json:"apiServer"`
	CAPath              string `json:"caPath"`
	BootstrapKubeconfig string `json:"bootstrapKubeconfig"`
	Kubeconfig          string `json:"kubeconfig"`
	CertDir             string `json:"certDir"`
}

const containersFeature = "Containers"

// Resolve applies this release's defaults to the inputs.
func Resolve(in Inputs) (*Revision, error) {
	dirs := layoutFor(in.Host.DataRoot)
	if err := prepareOpenShift(&in, &dirs); err != nil {
		return nil, err
	}
	r := &Revision{
		DataRoot: in.Host.DataRoot,
		Features: []string{containersFeature},
		Folders: []Folder{
			{Path: configDir, Restricted: true},
			{Path: dirs.bin, Restricted: true},
			{Path: kubeletHome, Restricted: true, Purge: true},
			{Path: dirs.containerd, Restricted: true, Keep: true},
			// What is put in these two runs as SYSTEM.
			{Path: cniBinDir, Restricted: true},
			{Path: cniConfDir, Restricted: true},
			{Path: dirs.kubelet + `\pods`, Restricted: true, PodVolumes: true},
			// Its names give away pods' UIDs, and so the way to their volumes.
			{Path: logDir, Restricted: true, Keep: true},
		},
		Kubelet: Credentials{
			APIServer: in.APIServer, CAPath: caPath, BootstrapKubeconfig: bootstrapPath, Kubeconfig: kubeconfigPath, CertDir: certDir,
		},
	}
	if dirs.kubelet != kubeletHome {
		r.Folders = append(r.Folders, Folder{Path: dirs.kubelet, Restricted: true, Purge: true})
	}
	if in.Host.DefenderExclusions {
		r.DefenderExclusions = []string{dirs.bin, dirs.containerd}
	}
	podNetwork, err := planNetwork(in, dirs)
	if err != nil {
		return nil, err
	}
	dirs.cniBin, dirs.cniConf = podNetwork.CNIBinDir, podNetwork.CNIConfDir
	for _, add := range []func(*Revision, Inputs, layout) error{
		addContainerd, addKubelet, addExporter, addCSIProxy, podNetwork.add, addOpenShift, addHostSettings,
	} {
		if err := add(r, in, dirs); err != nil {
			return nil, err
		}
	}
	if err := checkRevisionSize(r, in); err != nil {
		return nil, err
	}
	r.Name = salted(digest(r), in.salt)
	return r, nil
}

// addComponent returns the directory that the component's files will be in.
func (r *Revision) addComponent(dirs layout, name string, from v1alpha1.Download, files ...string) string {
	if from == fromWMCO {
		return r.addFromWMCO(dirs, name, files...)
	}
	c := Component{Name: name, URL: from.URL, SHA256: from.SHA256, SHA256URL: from.SHA256URL, Files: files}
	content := c
	if c.SHA256 != "" {
		content.URL, content.SHA256URL = "", ""
	}
	c.Folder = dirs.bin + `\` + name + "-" + digest(content)
	r.Components = append(r.Components, c)
	return c.Folder
}

// HasService reports whether the revision runs a service of this name.
func (r *Revision) HasService(name string) bool {
	return slices.ContainsFunc(r.Services, func(s Service) bool { return s.Name == name })
}

// Package part has the pieces that a revision is made of, for package plan and the network modes below it.
//
// They are stored as JSON and hashed. A new field must be omitted when empty, or every revision's name changes.
package part

// Placeholders that are filled in for each host, in a service's arguments and environment and in an overlay's templates.
const (
	NodeName = "${NODE_NAME}"
	NodeIP   = "${NODE_IP}"
	HostID   = "${HOST_ID}"
)

// Folder is the stored form of casementv1.Folder.
type Folder struct {
	Path       string `json:"path"`
	Restricted bool   `json:"restricted,omitempty"`
	Purge      bool   `json:"purge,omitempty"`
	Keep       bool   `json:"keep,omitempty"`
	PodVolumes bool   `json:"podVolumes,omitempty"`
}

// File is the stored form of casementv1.File.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Secret  bool   `json:"secret,omitempty"`
	CopyOf  string `json:"copyOf,omitempty"`
}

// Service is the stored form of casementv1.Service.
type Service struct {
	Name        string   `json:"name"`
	Program     string   `json:"program"`
	Args        []string `json:"args,omitempty"`
	Env         []string `json:"env,omitempty"`
	DependsOn   []string `json:"dependsOn,omitempty"`
	ConfigFiles []string `json:"configFiles,omitempty"`
	LogPath     string   `json:"logPath"`
	CRIPipe     string   `json:"criPipe,omitempty"`
	Need        Need     `json:"need,omitempty"`
	// RereadsCA marks a client of the API server that takes up a new CA by itself.
	RereadsCA bool `json:"rereadsCA,omitempty"`
}

// Need is the stored form of casementv1.Need.
type Need string

// What a service may wait for.
const (
	NeedCertificate Need = "certificate"
	NeedNetwork     Need = "network"
)

// FirewallRule is the stored form of casementv1.FirewallRule.
type FirewallRule struct {
	Name string `json:"name"`
	Port uint32 `json:"port"`
	// Protocol is empty for TCP.
	Protocol string `json:"protocol,omitempty"`
}

// Overlay is the stored form of casementv1.Overlay.
type Overlay struct {
	// Mode is empty for the hybrid overlay.
	Mode      string   `json:"mode,omitempty"`
	Service   string   `json:"service"`
	Network   string   `json:"network"`
	Networks  []string `json:"networks"`
	Endpoint  string   `json:"endpoint"`
	Templates []File   `json:"templates"`
}

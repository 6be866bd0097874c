package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// The platforms that need something of their own, as the Infrastructure's status spells them.
const (
	PlatformAWS     = "AWS"
	PlatformAzure   = "Azure"
	PlatformGCP     = "GCP"
	PlatformVSphere = "VSphere"
	PlatformNutanix = "Nutanix"
)

const (
	awsMetadataAddress = "169.254.169.254"

	cloudConfigPath         = configDir + `\cloud.conf`
	credentialProvidersPath = configDir + `\credential-providers.yaml`
)

// Naming is the stored form of casementv1.Naming.
type Naming struct {
	Source      string `json:"source"`
	MetadataURL string `json:"metadataURL,omitempty"`
	// Rename gives a Machine's host the Machine's name, since every clone of a template boots with the same one.
	Rename bool `json:"rename,omitempty"`
}

// MachineUser is the account that a platform's Windows Machines let SSH into.
func MachineUser(platform string) string {
	if platform == PlatformAzure {
		return "capi"
	}
	return "Administrator"
}

func addPlatform(r *Revision, in Inputs, dirs layout) error {
	o := in.OpenShift
	var flags, files []string
	if o.CloudProvider != "" {
		flags = append(flags, "--cloud-provider="+o.CloudProvider)
	}
	if o.CloudConfig != "" {
		r.Files = append(r.Files, File{Path: cloudConfigPath, Content: o.CloudConfig, Secret: true})
		flags, files = append(flags, "--cloud-config="+cloudConfigPath), append(files, cloudConfigPath)
	}
	switch o.Platform {
	case PlatformAWS:
		r.Naming = &Naming{Source: "aws", MetadataURL: cmp.Or(o.MetadataURL, "http://"+awsMetadataAddress)}
		r.HostRoutes = []string{awsMetadataAddress}
		if o.CredentialProviders == "" {
			break
		}
		config, err := withExeNames(o.CredentialProviders)
		if err != nil {
			return fmt.Errorf("the workers' credential provider config: %w", err)
		}
		r.Files, files = append(r.Files, File{Path: credentialProvidersPath, Content: config}), append(files, credentialProvidersPath)
		flags = append(flags,
			"--image-credential-provider-bin-dir="+r.addFromWMCO(dirs, "credential-providers", "ecr-credential-provider.exe"),
			"--image-credential-provider-config="+credentialProvidersPath)
	case PlatformGCP:
		r.Naming = &Naming{Source: "gcp", MetadataURL: cmp.Or(o.MetadataURL, "http://metadata.google.internal")}
	case PlatformVSphere:
		r.Naming = &Naming{Source: "fqdn", Rename: true}
	case PlatformNutanix:
		r.Naming = &Naming{Source: "hostname", Rename: true}
	case PlatformAzure:
		r.Services = append(r.Services, Service{
			Name:        "cloud-node-manager",
			Program:     r.addFromWMCO(dirs, "cloud-node-manager", "azure-cloud-node-manager.exe") + `\azure-cloud-node-manager.exe`,
			Args:        []string{"--node-name=" + nodeNameHolder, "--wait-routes=false", "--kubeconfig=" + cloudKubeconfigPath},
			ConfigFiles: []string{cloudKubeconfigPath},
			LogPath:     logPath("cloud-node-manager"),
		})
	}
	kubelet := &r.Services[slices.IndexFunc(r.Services, func(s Service) bool { return s.Name == kubeletService })]
	kubelet.Args, kubelet.ConfigFiles = append(kubelet.Args, flags...), append(kubelet.ConfigFiles, files...)
	return nil
}

// CheckCredentialProviders reports whether the Linux workers' CredentialProviderConfig can be made into a Windows one.
func CheckCredentialProviders(config string) error {
	_, err := withExeNames(config)
	return err
}

// withExeNames renames each provider, since the kubelet takes the name for the file's.
func withExeNames(config string) (string, error) {
	var parsed map[string]any // All that is not a name is passed on, whatever it is.
	if err := yaml.Unmarshal([]byte(config), &parsed); err != nil {
		return "", err
	}
	providers, _ := parsed["providers"].([]any)
	if len(providers) == 0 {
		return "", errors.New("it lists no provider")
	}
	for _, item := range providers {
		provider, _ := item.(map[string]any)
		name, _ := provider["name"].(string)
		if name == "" {
			return "", errors.New("a provider has no name")
		}
		provider["name"] = name + ".exe"
	}
	out, err := yaml.Marshal(parsed)
	return string(out), err
}

// Ask returns what a probe needs to name a node. machine is empty for a host that is no Machine's.
func (n *Naming) Ask(machine string) *casementv1.Naming {
	if n == nil {
		return nil
	}
	return &casementv1.Naming{Source: n.Source, MetadataUrl: n.MetadataURL, Hostname: n.hostname(machine)}
}

func (n *Naming) hostname(machine string) string {
	if n == nil || !n.Rename {
		return ""
	}
	return machine
}

// Package plan turns a pool and a cluster into what a host should have. It is pure.
//
// A plan has two parts. The Revision holds all that takes a drain to change, fully resolved.
// The Live part holds what changes under a serving node.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/netip"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/internal/podnetwork"
)

// Cluster is what a host needs to know about the cluster, whatever its flavour.
type Cluster struct {
	// ID is the UID of the kube-system namespace.
	ID string
	// Version is the API server's.
	Version string
	// APIServer is the URL by which hosts reach the API server.
	APIServer string
	// CA signs the API server's certificate, and KubeletClientCA those of the kubelet's clients. Both are PEM.
	CA              string
	KubeletClientCA string
	DNS             []string
	Domain          string
	Proxy           v1alpha1.Proxy
	Registries      []Registry
	// RegistryAuth is a Docker config.json.
	RegistryAuth []byte
	// TrustedCAs is PEM.
	TrustedCAs string
	// IgnoredCertificates names each bundle of which a part is left out, and that part.
	IgnoredCertificates []string
	// Ranges are kept away from the proxy.
	Ranges Ranges
	// OwnSecrets names the Secrets that the user made for Casement itself. No pool may name one.
	OwnSecrets []string
	// ExporterSecret is one that the cluster issues for windows_exporter. The chart cannot label it, so pools may name it as it is.
	ExporterSecret string
	// NodeNetworks is what the function of that name returns for the cluster's Nodes.
	NodeNetworks []netip.Prefix

	// DNSUnknown says why DNS is empty, if it is. LinuxDNS is what the cluster gives its Linux kubelets, if it says so.
	DNSUnknown string
	LinuxDNS   []string
	// APIServiceIP is the address of the Service kubernetes, which is the first in its range.
	APIServiceIP string
	// DomainAssumed is true if Domain is only Kubernetes' default.
	DomainAssumed bool
	// AllowsEveryone is true if the API server authorizes any request.
	AllowsEveryone bool
	// Held says which inputs cannot be read now, and so have their last good values or are left out.
	Held []string

	// PodNetwork is nil on OpenShift, whose mode follows from its own settings.
	PodNetwork *podnetwork.State
	// Network is the mode of a pool that names none.
	Network v1alpha1.NetworkMode
	// Flannel is what Windows nodes must use to join the cluster's Flannel network, if it has one.
	Flannel network.Settings

	// OpenShift is nil on plain Kubernetes, where the fields after it are empty too.
	OpenShift *OpenShift
	// NodeCA is PEM that signs kubelets' client certificates.
	NodeCA string
	// WMCO is the namespace in which that operator runs, if it does.
	WMCO string
	// MachineAPI is true if the cluster has Machines.
	MachineAPI bool
}

// Platform is the cloud or hypervisor that the cluster says it runs on, or empty.
func (c Cluster) Platform() string {
	if c.OpenShift == nil {
		return ""
	}
	return c.OpenShift.Platform
}

// digest names a value by its JSON. New fields must be omitted when empty, or every stored name changes.
func digest[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // Only this package's own plain structs come here.
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

package cluster

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Settings override what the cluster says.
type Settings struct {
	APIServer string
	DNS       []string
	Domain    string
	// MetadataURL replaces the metadata service that hosts on AWS and GCP ask for their names.
	MetadataURL string
	// OwnSecrets is as in plan.Cluster.
	OwnSecrets []string
}

// API is what every flavour reads from.
type API struct {
	// Client reads with no cache. The one that a flavour is given reads its Watches from memory while the cluster is tracked.
	Client    client.WithWatch
	Discovery discovery.DiscoveryInterfaces
	// Namespace is Casement's own.
	Namespace string
	Settings  Settings
}

// Authentication is the ConfigMap that holds the CA of the API server's clients.
var Authentication = client.ObjectKey{Namespace: "kube-system", Name: "extension-apiserver-authentication"}

// RootCA is the ConfigMap that holds the CA of the API server's own certificate.
func (a API) RootCA() client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: "kube-root-ca.crt"}
}

// ConfigMap is the watch of one ConfigMap.
func ConfigMap(key client.ObjectKey) Watch {
	return Watch{Kind: &corev1.ConfigMap{}, Namespace: key.Namespace, Name: key.Name}
}

// CheckAPIServer refuses the in-cluster Service, which works only once the node's network does.
func CheckAPIServer(address, serviceIP string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return errors.New("the API server's address must be an https:// URL; set the watcher's --api-server")
	}
	if host := u.Hostname(); host == serviceIP || host == "kubernetes" || strings.HasPrefix(host+".", "kubernetes.default.") {
		return fmt.Errorf("%s is the in-cluster Service, which a joining host cannot reach; set the watcher's --api-server", address)
	}
	return nil
}

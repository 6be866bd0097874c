package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

var (
	clusterInfo    = client.ObjectKey{Namespace: "kube-public", Name: "cluster-info"}
	authentication = client.ObjectKey{Namespace: "kube-system", Name: "extension-apiserver-authentication"}
	kubeadmKubelet = client.ObjectKey{Namespace: "kube-system", Name: "kubelet-config"}
)

func (r *Reader) rootCA() client.ObjectKey {
	return client.ObjectKey{Namespace: r.Namespace, Name: "kube-root-ca.crt"}
}

func (r *Reader) watchKubernetes(ctx context.Context, stale cache.Signal) {
	r.watchPodNetwork(ctx, stale)
	for _, key := range []client.ObjectKey{clusterInfo, authentication, kubeadmKubelet, r.rootCA()} {
		cache.Start(ctx, r.Client, &corev1.ConfigMap{}, &corev1.ConfigMapList{}, cache.Options[*corev1.ConfigMap]{
			Namespace: key.Namespace, Name: key.Name, Changed: cache.Notifying[*corev1.ConfigMap](stale),
		})
	}
}

// readKubernetes reads a plain cluster, such as one made by kubeadm.
func (r *Reader) readKubernetes(ctx context.Context, c *plan.Cluster) error {
	var api corev1.Service
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "kubernetes"}, &api); err != nil {
		return fmt.Errorf("read the kubernetes Service: %w", err)
	}
	if err := r.readAPIServer(ctx, c); err != nil {
		return err
	}
	if err := checkAPIServer(c.APIServer, api.Spec.ClusterIP); err != nil {
		return err
	}
	r.readPodNetwork(ctx, c)
	clientCA, err := r.configMapKey(ctx, authentication, "client-ca-file")
	if err != nil {
		return err
	}
	if c.KubeletClientCA = clientCA; clientCA == "" {
		return fmt.Errorf("ConfigMap %s has no client-ca-file, which kubelets need to recognise the API server", authentication)
	}
	return r.readDNS(ctx, c, api.Spec.ClusterIP)
}

func (r *Reader) readAPIServer(ctx context.Context, c *plan.Cluster) error {
	info, err := r.configMapKey(ctx, clusterInfo, "kubeconfig")
	if err != nil {
		return err
	}
	config, err := clientcmd.Load([]byte(info))
	if err != nil || len(config.Clusters) > 1 {
		return fmt.Errorf("ConfigMap %s does not hold a kubeconfig of one cluster", clusterInfo)
	}
	for _, only := range config.Clusters {
		c.APIServer, c.CA = only.Server, string(only.CertificateAuthorityData)
	}
	if c.APIServer = cmp.Or(r.Settings.APIServer, c.APIServer); c.APIServer == "" {
		return fmt.Errorf("there is no ConfigMap %s, so set the watcher's --api-server to the URL by which hosts reach the API server", clusterInfo)
	}
	if c.CA == "" {
		if c.CA, err = r.configMapKey(ctx, r.rootCA(), "ca.crt"); err == nil && c.CA == "" {
			err = fmt.Errorf("neither ConfigMap %s nor %s holds the cluster's CA", clusterInfo, r.rootCA())
		}
	}
	return err
}

// checkAPIServer refuses the in-cluster Service, which works only once the node's network does.
func checkAPIServer(address, serviceIP string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return errors.New("the API server's address must be an https:// URL; set the watcher's --api-server")
	}
	if host := u.Hostname(); host == serviceIP || host == "kubernetes" || strings.HasPrefix(host+".", "kubernetes.default.") {
		return fmt.Errorf("%s is the in-cluster Service, which a joining host cannot reach; set the watcher's --api-server", address)
	}
	return nil
}

func (r *Reader) readDNS(ctx context.Context, c *plan.Cluster, apiServiceIP string) error {
	text, err := r.configMapKey(ctx, kubeadmKubelet, "kubelet")
	if err != nil {
		return err
	}
	var linux struct {
		ClusterDNS    []string `json:"clusterDNS"`
		ClusterDomain string   `json:"clusterDomain"`
	}
	if err := yaml.Unmarshal([]byte(text), &linux); err != nil {
		return fmt.Errorf("ConfigMap %s: %w", kubeadmKubelet, err)
	}
	c.Domain = cmp.Or(r.Settings.Domain, linux.ClusterDomain, "cluster.local")
	if c.DNS = r.Settings.DNS; len(c.DNS) == 0 {
		c.DNS = linux.ClusterDNS
	}
	if len(c.DNS) > 0 {
		return nil
	}
	var dns corev1.Service
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "kube-dns"}, &dns); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the kube-dns Service: %w", err)
	}
	ip, err := netip.ParseAddr(dns.Spec.ClusterIP)
	if err != nil {
		// By convention DNS has the service network's tenth address, and the API server its first.
		if ip, err = netip.ParseAddr(apiServiceIP); err != nil {
			return errors.New("the cluster's DNS address is not to be found; set the watcher's --cluster-dns")
		}
		for range 9 {
			ip = ip.Next()
		}
	}
	c.DNS = []string{ip.String()}
	return nil
}

// configMapKey is empty for a missing ConfigMap or key.
func (r *Reader) configMapKey(ctx context.Context, name client.ObjectKey, key string) (string, error) {
	var cm corev1.ConfigMap
	if err := r.Client.Get(ctx, name, &cm); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("read ConfigMap %s: %w", name, err)
	}
	return cm.Data[key], nil
}

// serverVersion is the discovery client's, with a context.
func (r *Reader) serverVersion(ctx context.Context) (string, error) {
	body, err := r.Discovery.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	err = json.Unmarshal(body, &info)
	return info.GitVersion, err
}

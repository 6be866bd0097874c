// Package kubernetes reads a plain cluster, such as one made by kubeadm.
package kubernetes

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

var (
	clusterInfo    = client.ObjectKey{Namespace: "kube-public", Name: "cluster-info"}
	kubeadmKubelet = client.ObjectKey{Namespace: "kube-system", Name: "kubelet-config"}
)

type flavor struct {
	cluster.API
	// authorizes is true once the API server has been seen to refuse something.
	authorizes bool
}

// New returns the flavour that suits any cluster, and so goes last in a list.
func New(api cluster.API) cluster.Flavor { return &flavor{API: api} }

// Detect implements cluster.Flavor.
func (f *flavor) Detect(context.Context) (bool, error) { return true, nil }

// Watches implements cluster.Flavor.
func (f *flavor) Watches() []cluster.Watch {
	return []cluster.Watch{
		cluster.ConfigMap(clusterInfo),
		cluster.ConfigMap(cluster.Authentication),
		cluster.ConfigMap(kubeadmKubelet),
		cluster.ConfigMap(f.RootCA()),
		{Kind: &corev1.Service{}, Namespace: "default", Name: "kubernetes"},
		{Kind: &corev1.Service{}, Namespace: "kube-system"},
		// A change of the pod network's settings takes effect through a DaemonSet.
		{Kind: &appsv1.DaemonSet{}, SpecOnly: true},
	}
}

// Read implements cluster.Flavor.
func (f *flavor) Read(ctx context.Context, c *plan.Cluster) error {
	var api corev1.Service
	if err := f.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "kubernetes"}, &api); err != nil {
		return fmt.Errorf("read the kubernetes Service: %w", err)
	}
	if err := f.readAPIServer(ctx, c); err != nil {
		return err
	}
	if err := cluster.CheckAPIServer(c.APIServer, api.Spec.ClusterIP); err != nil {
		return err
	}
	c.APIServiceIP = api.Spec.ClusterIP
	f.readPodNetwork(ctx, c)
	if err := f.readAuthorization(ctx, c); err != nil {
		return err
	}
	f.readRanges(ctx, c, api.Spec.ClusterIP)
	clientCA, err := f.configMapKey(ctx, cluster.Authentication, "client-ca-file")
	if err != nil {
		return err
	}
	c.KubeletClientCA = clientCA
	if clientCA == "" {
		return fmt.Errorf("ConfigMap %s has no client-ca-file, which kubelets need to recognise the API server",
			cluster.Authentication)
	}
	return f.readDNS(ctx, c)
}

func (f *flavor) readAPIServer(ctx context.Context, c *plan.Cluster) error {
	info, err := f.configMapKey(ctx, clusterInfo, "kubeconfig")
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
	if c.APIServer = cmp.Or(f.Settings.APIServer, c.APIServer); c.APIServer == "" {
		return fmt.Errorf("there is no ConfigMap %s, so set the watcher's --api-server to the URL by which hosts reach the API server",
			clusterInfo)
	}
	if c.CA == "" {
		if c.CA, err = f.configMapKey(ctx, f.RootCA(), "ca.crt"); err == nil && c.CA == "" {
			err = fmt.Errorf("neither ConfigMap %s nor %s holds the cluster's CA", clusterInfo, f.RootCA())
		}
	}
	return err
}

// configMapKey is empty for a missing ConfigMap or key.
func (f *flavor) configMapKey(ctx context.Context, name client.ObjectKey, key string) (string, error) {
	var cm corev1.ConfigMap
	if err := f.Client.Get(ctx, name, &cm); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("read ConfigMap %s: %w", name, err)
	}
	return cm.Data[key], nil
}

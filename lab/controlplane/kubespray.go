package controlplane

import (
	"context"
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kubespray's DNS addresses, as kubespray.yaml has them.
const (
	// KubesprayDNS is the Service's, the third of its network.
	KubesprayDNS = "10.96.0.3"
	// NodeLocalDNS is what kubelets are told, and only Linux nodes answer on.
	NodeLocalDNS = "169.254.25.10"
)

//go:embed kubespray.yaml
var kubesprayObjects string

// SeedKubespray replaces kubeadm's DNS Service with Kubespray's, and adds the ConfigMaps as Kubespray leaves them.
func (c *ControlPlane) SeedKubespray(ctx context.Context, api client.Client) error {
	if err := c.Client.CoreV1().Services(metav1.NamespaceSystem).Delete(ctx, "kube-dns", metav1.DeleteOptions{}); err != nil {
		return err
	}
	return c.seedNetwork(ctx, api, kubesprayObjects, true)
}

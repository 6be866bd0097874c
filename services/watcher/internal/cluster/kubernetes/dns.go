package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/internal/plan"
)

// dnsName is the DNS Service's name in kubeadm's clusters, and the value of its label k8s-app in the others too.
const dnsName = "kube-dns"

// readDNS guesses no address: a guess that changed would drain every node.
func (f *flavor) readDNS(ctx context.Context, c *plan.Cluster) error {
	text, err := f.configMapKey(ctx, kubeadmKubelet, "kubelet")
	if err != nil {
		return err
	}
	var linux plan.KubeletDNS
	if err := yaml.Unmarshal([]byte(text), &linux); err != nil {
		return fmt.Errorf("ConfigMap %s: %w", kubeadmKubelet, err)
	}
	c.Domain = cmp.Or(f.Settings.Domain, linux.Domain, "cluster.local")
	c.DomainAssumed = f.Settings.Domain == "" && linux.Domain == ""
	if c.DNS = f.Settings.DNS; len(c.DNS) > 0 {
		return nil
	}
	c.LinuxDNS = linux.Servers
	if c.DNS = plan.ReachableDNS(linux.Servers); len(c.DNS) > 0 {
		return nil
	}
	var services corev1.ServiceList
	if err := f.Client.List(ctx, &services, client.InNamespace(metav1.NamespaceSystem)); err != nil {
		return fmt.Errorf("list the Services in kube-system: %w", err)
	}
	c.DNS, c.DNSUnknown = dnsOfServices(services.Items)
	return nil
}

// dnsOfServices returns the address of the cluster's DNS Service, or else why there is none.
func dnsOfServices(services []corev1.Service) (servers []string, unknown string) {
	var names []string
	for _, service := range services {
		switch ip := service.Spec.ClusterIP; {
		case ip == "" || ip == corev1.ClusterIPNone:
		case service.Name == dnsName:
			return []string{ip}, ""
		case service.Labels["k8s-app"] == dnsName && slices.ContainsFunc(service.Spec.Ports, isDNSPort):
			names = append(names, service.Name)
			servers = append(servers, ip)
		}
	}
	switch len(names) {
	case 0:
		return nil, "no Service in kube-system is named kube-dns or serves DNS with the label k8s-app=kube-dns"
	case 1:
		return servers, ""
	}
	return nil, "several Services in kube-system serve DNS with the label k8s-app=kube-dns: " + strings.Join(names, ", ")
}

func isDNSPort(port corev1.ServicePort) bool { return port.Port == 53 }

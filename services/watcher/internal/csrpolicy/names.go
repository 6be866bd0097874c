package csrpolicy

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// checkNames allows a serving certificate only names that a probe saw. A probe is the host's own word,
// so a name must also not be a Service's, the API server's or another node's.
func (a *Authorizer) checkNames(
	ctx context.Context, h *v1alpha1.WindowsHost, request *casementv1.AuthorizeRequest,
) (reason.Finding, error) {
	own := ownNames(h)
	for _, name := range slices.Concat(request.GetDnsNames(), request.GetIpAddresses()) {
		name = strings.ToLower(name)
		if !slices.Contains(own, name) {
			a.WantProbe(h) // Its address may have just changed.
			return reason.NameNotOwned.Findingf(
				"%q is not a name or address that host %s was seen to have; if a cloud gives it that one, add it to the host's annotation %s",
				name, h.Name, v1alpha1.AnnotationServingNames), nil
		}
		owner, err := a.otherOwner(ctx, h, name)
		if owner != "" || err != nil {
			return reason.NameNotOwned.Findingf("%q belongs to %s", name, owner), err
		}
	}
	return reason.Finding{}, nil
}

func ownNames(h *v1alpha1.WindowsHost) []string {
	f := h.Status.Facts
	names := append([]string{h.Status.NodeName, strings.ToLower(f.Hostname)}, f.Addresses...)
	if f.DNSSuffix != "" {
		names = append(names, strings.ToLower(f.Hostname+"."+f.DNSSuffix))
	}
	// A cloud gives the Node more addresses, which its kubelet then asks for.
	for _, address := range h.Status.AdoptedAddresses {
		names = append(names, strings.ToLower(address))
	}
	for name := range strings.SplitSeq(h.Annotations[v1alpha1.AnnotationServingNames], ",") {
		names = append(names, strings.ToLower(strings.TrimSpace(name)))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "*") })
}

// otherOwner is empty if nobody else in the cluster has the name or address.
func (a *Authorizer) otherOwner(ctx context.Context, h *v1alpha1.WindowsHost, name string) (string, error) {
	cluster := a.Cluster()
	if api, err := url.Parse(cluster.APIServer); err == nil && strings.EqualFold(api.Hostname(), name) {
		return "the API server", nil
	}
	// Two machines may share a host name, so only the watcher's own choice of a node name settles who has it.
	if name != h.Status.NodeName {
		if node := a.otherNodeWith(name, h.Status.NodeName); node != "" {
			return "node " + node, nil
		}
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return a.addressOwner(ctx, ip)
	}
	if name == "kubernetes" || name == "localhost" || strings.HasSuffix(name, ".svc") || strings.HasSuffix(name, ".svc."+cluster.Domain) {
		return "the cluster's Services", nil
	}
	if labels := strings.Split(name, "."); len(labels) == 2 {
		var service corev1.Service
		err := a.Client.Get(ctx, client.ObjectKey{Namespace: labels[1], Name: labels[0]}, &service)
		if err == nil {
			return "a Service", nil
		}
		return "", client.IgnoreNotFound(err)
	}
	return "", nil
}

func (a *Authorizer) otherNodeWith(name, own string) string {
	matches := func(address corev1.NodeAddress) bool { return strings.EqualFold(address.Address, name) }
	for _, n := range a.Nodes.All() {
		if n.Name != own && (n.Name == name || slices.ContainsFunc(n.Status.Addresses, matches)) {
			return n.Name
		}
	}
	return ""
}

func (a *Authorizer) addressOwner(ctx context.Context, ip netip.Addr) (string, error) {
	var api discoveryv1.EndpointSlice
	if err := a.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "kubernetes"}, &api); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("read the API server's addresses: %w", err)
	}
	if slices.ContainsFunc(api.Endpoints, func(e discoveryv1.Endpoint) bool { return slices.Contains(e.Addresses, ip.String()) }) {
		return "the API server", nil
	}
	var networks networkingv1.ServiceCIDRList
	err := a.Client.List(ctx, &networks)
	if meta.IsNoMatchError(err) {
		return a.serviceWith(ctx, ip) // Kubernetes 1.32 does not publish the service network.
	}
	for _, network := range networks.Items {
		for _, cidr := range network.Spec.CIDRs {
			if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Contains(ip) {
				return "the service network", nil
			}
		}
	}
	return "", err
}

func (a *Authorizer) serviceWith(ctx context.Context, ip netip.Addr) (string, error) {
	var services corev1.ServiceList
	if err := a.Client.List(ctx, &services, client.MatchingFields{"spec.clusterIP": ip.String()}); err != nil || len(services.Items) == 0 {
		return "", err
	}
	return "a Service", nil
}

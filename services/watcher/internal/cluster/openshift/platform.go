package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cluster"
)

// readWMCO takes the operator for running from when a pod is wanted until the last one has gone.
func (f *flavor) readWMCO(ctx context.Context) (setting, error) {
	var list appsv1.DeploymentList
	if err := f.Client.List(ctx, &list, client.MatchingFields{"metadata.name": openshift.WMCODeployment}); err != nil {
		return nil, err
	}
	var namespace string
	for _, d := range list.Items {
		if ptr.Deref(d.Spec.Replicas, 1)+d.Status.Replicas+ptr.Deref(d.Status.TerminatingReplicas, 0) > 0 {
			namespace = cmp.Or(namespace, d.Namespace)
		}
	}
	return func(c *plan.Cluster) { c.WMCO = namespace }, nil
}

func (f *flavor) readMachineAPI(ctx context.Context) (setting, error) {
	served, err := openshift.HasMachineAPI(ctx, f.Discovery)
	return func(c *plan.Cluster) { c.MachineAPI = served }, err
}

func (f *flavor) readInfrastructure(ctx context.Context) (setting, error) {
	var infra configv1.Infrastructure
	if err := f.get(ctx, "Infrastructure", "", singleton, &infra); err != nil {
		return nil, err
	}
	if infra.Status.ControlPlaneTopology == configv1.ExternalTopologyMode {
		return nil, errors.New("hosted control planes are not supported, since they lack the MachineConfigs that nodes are set up from")
	}
	platform := ptr.Deref(infra.Status.PlatformStatus, configv1.PlatformStatus{}).Type
	address := cmp.Or(f.Settings.APIServer, infra.Status.APIServerInternalURL)
	if platform == "" || address == "" {
		return nil, errors.New("the Infrastructure's status lacks platformStatus.type or apiServerInternalURI")
	}
	return func(c *plan.Cluster) {
		c.APIServer = address
		c.OpenShift.Platform = string(platform)
	}, cluster.CheckAPIServer(address, "")
}

func (f *flavor) readNetworks(ctx context.Context) (setting, error) {
	var config configv1.Network
	if err := f.get(ctx, "network.config.openshift.io", "", singleton, &config); err != nil {
		return nil, err
	}
	if len(config.Spec.ServiceNetwork) == 0 {
		return nil, errors.New("network.config.openshift.io cluster has no serviceNetwork")
	}
	services, err := netip.ParsePrefix(config.Spec.ServiceNetwork[0])
	if err != nil {
		return nil, fmt.Errorf("the serviceNetwork of network.config.openshift.io cluster: %w", err)
	}
	dns := f.Settings.DNS
	if len(dns) == 0 {
		ip, err := dnsAddress(services)
		if err != nil {
			return nil, fmt.Errorf("the serviceNetwork of network.config.openshift.io cluster: %w", err)
		}
		dns = []string{ip.String()}
	}
	// Another plugin brings its own DaemonSets.
	mode, overlay := v1alpha1.NetworkExternal, operatorv1.HybridOverlayConfig{}
	if config.Spec.NetworkType == string(operatorv1.NetworkTypeOVNKubernetes) {
		mode = v1alpha1.NetworkHybridOverlay
		overlay, err = f.readHybridOverlay(ctx)
	}
	var pods []string
	for _, entry := range config.Spec.ClusterNetwork {
		pods = append(pods, entry.CIDR)
	}
	for _, entry := range overlay.HybridClusterNetwork {
		pods = append(pods, entry.CIDR)
	}
	return func(c *plan.Cluster) {
		c.Network = mode
		c.DNS = dns
		c.Domain = cmp.Or(f.Settings.Domain, "cluster.local")
		c.OpenShift.ServiceNetwork = services.String()
		c.OpenShift.VXLANPort = ptr.Deref(overlay.HybridOverlayVXLANPort, 0)
		c.Ranges = plan.NewRanges(config.Spec.ServiceNetwork, pods)
	}, err
}

// dnsAddress is the service network's tenth address, which OpenShift gives to its DNS.
func dnsAddress(services netip.Prefix) (net.IP, error) {
	first := services.Masked().Addr()
	return netutils.GetIndexedIP(&net.IPNet{IP: first.AsSlice(), Mask: net.CIDRMask(services.Bits(), first.BitLen())}, 10)
}

// readHybridOverlay fails if it is off.
func (f *flavor) readHybridOverlay(ctx context.Context) (operatorv1.HybridOverlayConfig, error) {
	var network operatorv1.Network
	if err := f.get(ctx, "network.operator.openshift.io", "", singleton, &network); err != nil {
		return operatorv1.HybridOverlayConfig{}, err
	}
	ovn := network.Spec.DefaultNetwork.OVNKubernetesConfig
	if ovn == nil || ovn.HybridOverlayConfig == nil || len(ovn.HybridOverlayConfig.HybridClusterNetwork) == 0 {
		return operatorv1.HybridOverlayConfig{}, errors.New("network.operator.openshift.io cluster has no " +
			"spec.defaultNetwork.ovnKubernetesConfig.hybridOverlayConfig.hybridClusterNetwork, which Windows nodes need")
	}
	return *ovn.HybridOverlayConfig, nil
}

func (f *flavor) readProxy(ctx context.Context) (setting, error) {
	var object configv1.Proxy
	if err := f.get(ctx, "Proxy", "", singleton, &object); err != nil {
		return nil, err
	}
	// The status has what the network operator has checked, with the cluster's own networks added to noProxy.
	proxy := v1alpha1.Proxy{HTTPProxy: object.Status.HTTPProxy, HTTPSProxy: object.Status.HTTPSProxy, NoProxy: object.Status.NoProxy}
	if plan.CheckProxy(proxy) != nil {
		return nil, errors.New("the Proxy's status does not hold URLs such as http://proxy:3128, each on one line")
	}
	return func(c *plan.Cluster) { c.Proxy = proxy }, nil
}

func (f *flavor) secretKey(ctx context.Context, namespace, name, key string) ([]byte, error) {
	var secret corev1.Secret
	if err := f.get(ctx, "Secret", namespace, name, &secret); err != nil {
		return nil, err
	}
	if len(secret.Data[key]) == 0 {
		return nil, fmt.Errorf("there is no key %s in Secret %s/%s", key, namespace, name)
	}
	return secret.Data[key], nil
}

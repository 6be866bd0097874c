package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/lab/calicopod"
)

// proxySyncPeriod is how soon the stand-in notices a new config file or a new network.
const proxySyncPeriod = 2 * time.Second

// runKubeProxy follows the real one's kernelspace mode, without its 10 s sleep.
func (h *Host) runKubeProxy(ctx context.Context, p *simhost.Process, _ string) error {
	flags := newFlags(p, "v")
	path := flags.String("config", "", "")
	if err := parse(flags, p, "config"); err != nil {
		return err
	}
	text, err := disk{p}.ReadFile(*path)
	if err != nil {
		return err
	}
	config, err := parseProxyConfig(text)
	if err != nil {
		return fmt.Errorf("%s: %w", *path, err)
	}
	client, err := connect(disk{p}, config.ClientConnection.Kubeconfig, "")
	if err != nil {
		return err
	}
	err = keepTrying(ctx, p, func() error {
		_, err := client.CoreV1().Nodes().Get(ctx, config.HostnameOverride, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	proxy, err := startProxier(ctx, p, config)
	if err != nil {
		return err
	}
	fmt.Fprintf(p.Output, "proxying for node %s with source VIP %s\n", config.HostnameOverride, proxy.sourceVIP)

	changed := make(chan struct{}, 1)
	services := watchAll(ctx, p, client.CoreV1().RESTClient(), "services", &corev1.Service{}, changed)
	endpoints := watchAll(ctx, p, client.DiscoveryV1().RESTClient(), "endpointslices", &discoveryv1.EndpointSlice{}, changed)
	for ctx.Err() == nil {
		if now, err := (disk{p}).ReadFile(*path); err == nil && !bytes.Equal(now, text) {
			return errors.New("content of the proxy server's configuration file was updated")
		}
		if err := proxy.sync(frontends(services(), endpoints())); err != nil {
			fmt.Fprintln(p.Output, err)
		}
		select {
		case <-changed:
		case <-time.After(proxySyncPeriod):
		case <-ctx.Done():
		}
	}
	return nil
}

func parseProxyConfig(text []byte) (*proxyconfig.KubeProxyConfiguration, error) {
	data, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	config := &proxyconfig.KubeProxyConfiguration{}
	unknown, err := strictjson.UnmarshalStrict(data, config)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return nil, err
	}
	if enabled, set := config.FeatureGates["WinOverlay"]; config.Mode != "kernelspace" || set && !enabled {
		return nil, errors.New("an overlay needs the mode kernelspace and the feature gate WinOverlay")
	}
	return config, nil
}

// startProxier deletes every load balancer, whoever made it, and waits for the network.
func startProxier(ctx context.Context, p *simhost.Process, config *proxyconfig.KubeProxyConfiguration) (*proxier, error) {
	balancers, _ := p.Host.HNS.LoadBalancers()
	for _, balancer := range balancers {
		_ = p.Host.HNS.DeleteLoadBalancer(balancer.ID)
	}
	proxy := &proxier{process: p, sourceVIP: config.Winkernel.SourceVip, applied: map[string]appliedFrontend{}}
	err := keepTrying(ctx, p, func() (err error) {
		proxy.network, err = p.Host.HNS.Network(config.Winkernel.NetworkName)
		return err
	})
	if err != nil {
		return nil, err
	}
	return proxy, checkProxyAddresses(p, config, proxy.network)
}

// checkProxyAddresses is stricter than the real one, which would run with a wrong source VIP and drop the traffic.
func checkProxyAddresses(p *simhost.Process, config *proxyconfig.KubeProxyConfiguration, network host.Network) error {
	if address := config.BindAddress; address != "" && !slices.Contains(p.Machine.Settings().Addresses, address) {
		return fmt.Errorf("could not find host mac address for %s", address)
	}
	subnet, _ := netip.ParsePrefix(network.Subnet)
	vip, _ := netip.ParseAddr(config.Winkernel.SourceVip)
	if !subnet.Contains(vip) || config.ClusterCIDR != "" && config.ClusterCIDR != network.Subnet {
		return fmt.Errorf("the source VIP %q or the range %q does not fit the network %s", vip, config.ClusterCIDR, subnet)
	}
	reserved := map[string]string{OverlayNetwork: "VIPEndpoint", calicopod.Network: calicopod.Endpoint}[network.Name]
	if address, _ := p.Host.HNS.Endpoint(network.Name, reserved); reserved != "" && address != vip.String() {
		return fmt.Errorf("the source VIP %s is not the address of %s, which is %q", vip, reserved, address)
	}
	return nil
}

package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
)

const (
	flannelAnnotation = "flannel.alpha.coreos.com/"
	minWindowsVNI     = 4096
	windowsVXLANPort  = 4789
)

// flanneld follows the real one's vxlan backend. It too makes its network only as it starts, and runs on without it.
type flanneld struct {
	process                                    *simhost.Process
	nodeName, address, kubeconfig, subnetsPath string
	netConf                                    netConf
}

type netConf struct {
	Network netip.Prefix
	Backend struct {
		Type               string
		VNI, Port          int
		GBP, DirectRouting bool
	}
}

func runFlanneld(ctx context.Context, p *simhost.Process, _ string) error {
	f := &flanneld{process: p}
	if err := f.configure(); err != nil {
		return err
	}
	client, err := connect(disk{p}, f.kubeconfig, "")
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	nodes := watchAll(ctx, p, client.CoreV1().RESTClient(), "nodes", &corev1.Node{}, changed)
	subnet, err := f.ownSubnet(ctx, nodes)
	if err != nil {
		return err
	}
	if err := f.makeNetwork(subnet); err != nil {
		return err
	}
	if err := f.announce(ctx, client); err != nil {
		return fmt.Errorf("failed to acquire lease: %w", err)
	}
	fmt.Fprintf(p.Output, "Running backend: network %s has the subnet %s\n", f.networkName(), subnet)
	for ctx.Err() == nil {
		if err := p.Dataplane().SetPeers(f.networkName(), f.peers(nodes())); err != nil {
			fmt.Fprintln(p.Output, err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (f *flanneld) configure() error {
	p := f.process
	flags := newFlags(p, "v", "healthz-ip", "healthz-port")
	flags.Bool("ip-masq", false, "")
	flags.Bool("iptables-forward-rules", true, "")
	useKubernetes := flags.Bool("kube-subnet-mgr", false, "")
	netConfPath := flags.String("net-config-path", "", "")
	flags.StringVar(&f.kubeconfig, "kubeconfig-file", "", "")
	flags.StringVar(&f.address, "iface", "", "")
	flags.StringVar(&f.subnetsPath, "subnet-file", `C:\run\flannel\subnet.env`, "")
	if err := parse(flags, p, "kubeconfig-file", "iface", "net-config-path"); err != nil {
		return err
	}
	for _, entry := range p.Env {
		if name, found := strings.CutPrefix(entry, "NODE_NAME="); found {
			f.nodeName = name
		}
	}
	if !*useKubernetes || f.nodeName == "" {
		return errors.New("without --kube-subnet-mgr and NODE_NAME, flanneld needs etcd or a pod of its own")
	}
	if !slices.Contains(p.Machine.Settings().Addresses, f.address) {
		return fmt.Errorf("could not find valid interface matching %s", f.address)
	}
	return f.readNetConf(*netConfPath)
}

func (f *flanneld) readNetConf(path string) error {
	backend := &f.netConf.Backend
	backend.VNI = minWindowsVNI
	backend.Port = windowsVXLANPort
	data, err := disk{f.process}.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(data, &f.netConf)); err != nil {
		return fmt.Errorf("failed to read net conf: %w", err)
	}
	if backend.Type != "vxlan" || backend.VNI < minWindowsVNI || backend.Port != windowsVXLANPort || backend.GBP || backend.DirectRouting {
		return fmt.Errorf("invalid VXLAN backend config for Windows: %+v", *backend)
	}
	return nil
}

func (f *flanneld) networkName() string { return fmt.Sprintf("flannel.%d", f.netConf.Backend.VNI) }

// ownSubnet waits for the Node, but not for its range.
func (f *flanneld) ownSubnet(ctx context.Context, list func() []*corev1.Node) (netip.Prefix, error) {
	var nodes []*corev1.Node
	i := -1
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		nodes = list()
		i = slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == f.nodeName })
		return i >= 0, nil
	})
	if err != nil || nodes[i].Spec.PodCIDR == "" {
		return netip.Prefix{}, fmt.Errorf("node %q pod cidr not assigned", f.nodeName)
	}
	subnet, err := netip.ParsePrefix(nodes[i].Spec.PodCIDR)
	if err == nil && !f.netConf.Network.Contains(subnet.Addr()) {
		err = fmt.Errorf("subnet %q specified in the flannel net config doesn't contain %q", f.netConf.Network, subnet)
	}
	return subnet, err
}

// makeNetwork keeps a network that has the right subnet.
func (f *flanneld) makeNetwork(subnet netip.Prefix) error {
	p := f.process
	if existing, err := p.Host.HNS.Network(f.networkName()); err == nil && existing.Subnet != subnet.String() {
		if err := p.Host.HNS.DeleteNetwork(f.networkName()); err != nil {
			return err
		}
	}
	if err := p.CreateNetwork(f.networkName(), host.Network{Subnet: subnet.String(), ManagementIP: f.address}, false); err != nil {
		return err
	}
	return disk{p}.WriteFile(f.subnetsPath, fmt.Appendf(nil, "FLANNEL_NETWORK=%s\nFLANNEL_SUBNET=%s\n", f.netConf.Network, subnet))
}

// announce tells the peers through the Node's status subresource, which a kubelet's identity may patch.
func (f *flanneld) announce(ctx context.Context, client kubernetes.Interface) error {
	ip := netip.MustParseAddr(f.address).As4()
	backend := fmt.Sprintf(`{"VNI":%d,"VtepMAC":"0e:2a:%02x:%02x:%02x:%02x"}`, f.netConf.Backend.VNI, ip[0], ip[1], ip[2], ip[3])
	const form = `{
		"metadata": {"annotations": {
			"%[1]skube-subnet-manager": "true", "%[1]sbackend-type": "vxlan", "%[1]sbackend-data": %[2]q, "%[1]spublic-ip": %[3]q}},
		"status": {"conditions": [{"type": "NetworkUnavailable", "status": "False", "reason": "FlannelIsUp"}]}}`
	patch := fmt.Appendf(nil, form, flannelAnnotation, backend, f.address)
	_, err := client.CoreV1().Nodes().Patch(ctx, f.nodeName, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// peers skips a node whose VNI Windows cannot use.
func (f *flanneld) peers(nodes []*corev1.Node) map[string]string {
	peers := map[string]string{}
	for _, node := range nodes {
		var backend struct{ VNI int }
		_ = json.Unmarshal([]byte(node.Annotations[flannelAnnotation+"backend-data"]), &backend)
		if node.Name != f.nodeName && node.Annotations[flannelAnnotation+"kube-subnet-manager"] == "true" && backend.VNI >= minWindowsVNI {
			peers[node.Spec.PodCIDR] = node.Annotations[flannelAnnotation+"public-ip"]
		}
	}
	return peers
}

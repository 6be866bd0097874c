//go:build wine

package wine

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/calicopod"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/hns"
	"github.com/casement-project/casement/lab/labtest"
)

// A Linux node, and a Service with one pod on it. They are only ever entries in the stand-in.
const (
	peerAddress = "192.0.2.20"
	peerSubnet  = "10.244.200.0/24"
	peerPod     = "10.244.200.5"
	serviceIP   = "10.96.0.80"
)

func TestFlannelRunsItsRealBinariesFromJoinToRemoval(t *testing.T) {
	e := labtest.Own(t, lab.Options{Network: lab.Flannel})
	h := e.NewHost(lab.HostOptions{})
	before := snapshot(e, h)
	addFlannelPeer(e)
	n := &podNetwork{Env: e, host: h, name: "flannel.4096", peers: map[string]string{peerSubnet: peerAddress}}

	n.join()
	if rules := strings.Join(firewallRules(e, h), "\n"); !strings.Contains(rules, "Protocol=17|LPort=4789|") {
		t.Errorf("the VXLAN port is not open:\n%s", rules)
	}
	n.checkCNI()
	n.loseAndRecover()

	remove(e, h, before)
	n.checkLeft()
}

func TestCalicoRunsTheRealKubeProxyFromJoinToRemoval(t *testing.T) {
	e := labtest.Own(t, lab.Options{Network: lab.Calico})
	h := e.NewHost(lab.HostOptions{})
	before := snapshot(e, h)
	n := &podNetwork{Env: e, host: h, name: calicopod.Network}

	n.join()
	n.loseAndRecover()

	// Calico's own files stay, with the directories above them.
	calicos := e.Files(h)
	maps.DeleteFunc(calicos, func(path, _ string) bool {
		return !winpath.Within(calicopod.ConfigPath, path) && !winpath.Within(calicopod.PluginPath, path)
	})
	maps.Copy(before, calicos)
	remove(e, h, before)
	n.checkLeft("endpoint "+calicopod.Endpoint, "network "+calicopod.Network, "network External")
}

// podNetwork is one host's pod network, as the stand-in for HNS shows it.
type podNetwork struct {
	*labtest.Env
	host  *lab.Host
	name  string
	peers map[string]string
	// last is the network as it was last seen whole.
	last hns.Network
}

// state fails the test if HNS has refused any request.
func (n *podNetwork) state() hns.State {
	n.T.Helper()
	state, err := n.host.Wine.HNS().State()
	n.Must(err)
	if len(state.Problems) > 0 {
		n.T.Fatalf("HNS refused:\n%s", strings.Join(state.Problems, "\n"))
	}
	return state
}

func (n *podNetwork) join() {
	n.T.Helper()
	addService(n.Env)
	n.List(n.host)
	n.WaitReady(n.host)
	if state := n.state(); len(state.LoadBalancers) == 0 {
		n.T.Errorf("the node is in service with no load balancer: %+v", state)
	}
	n.awaitNew("the join")
}

func (n *podNetwork) loseAndRecover() {
	n.T.Helper()
	n.Must(n.host.Wine.HNS().DeleteNetwork(n.name))
	n.awaitNew("the network was deleted")

	n.host.PowerOff()
	n.Must(n.host.PowerOn(n.Ctx))
	n.awaitNew("a boot")
	awaitServing(n.Env, n.host)
}

// awaitNew waits for another network than the last, with the routes to its peers and the Service's load balancer.
func (n *podNetwork) awaitNew(after string) {
	n.T.Helper()
	n.Eventually("the pod network after "+after, func() error {
		state := n.state()
		network := state.Network(n.name)
		if network.ID == "" || network.ID == n.last.ID || !maps.Equal(network.Peers, n.peers) {
			return fmt.Errorf("the networks are %+v", state.Networks)
		}
		if !slices.Equal(state.LoadBalancer(serviceIP+":80").Backends, []string{peerPod}) {
			return fmt.Errorf("the load balancers are %+v", state.LoadBalancers)
		}
		if vip := nthAddress(network, 2); !slices.ContainsFunc(state.Endpoints, func(e hns.Endpoint) bool { return e.Address == vip }) {
			return fmt.Errorf("the source VIP %s is not among %+v", vip, state.Endpoints)
		}
		n.last = network
		return nil
	})
}

func nthAddress(network hns.Network, n int) string {
	address := netip.MustParsePrefix(network.Subnet).Addr()
	for range n {
		address = address.Next()
	}
	return address.String()
}

// checkCNI has the real containerd run the real plugins. It adds the pod to the network, finds no image, and takes it out again.
func (n *podNetwork) checkCNI() {
	n.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"}, Spec: corev1.PodSpec{
		NodeName:                     n.host.Name,
		AutomountServiceAccountToken: new(false), // Its volume needs a link to a directory, which Wine lacks.
		Containers:                   []corev1.Container{{Name: "app", Image: "registry.lab.test/app"}},
	}}
	n.Must(n.Client.Create(n.Ctx, pod))
	n.Eventually("an endpoint that was added and deleted", func() error {
		if len(n.state().Detached) == 0 {
			return errors.New("none has left a namespace")
		}
		return nil
	})
	got := n.state().Detached[0]
	address := nthAddress(n.last, 3)
	masquerade := fmt.Sprintf(`{"Exceptions":[%q,%q]}`, controlplane.PodCIDR, controlplane.ServiceCIDR)
	loopback := fmt.Sprintf(`{"Destinations":[%q]}`, address)
	want := hns.Endpoint{Name: got.Name, Network: n.name, Address: address, Policies: map[string]string{
		"OutBoundNAT":     masquerade + loopback,
		"SDNRoute":        fmt.Sprintf(`{"DestinationPrefix":%q,"NeedEncap":true}`, controlplane.ServiceCIDR),
		"ProviderAddress": fmt.Sprintf(`{"ProviderAddress":%q}`, n.host.Address),
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		n.T.Errorf("the pod's endpoint (-want +got):\n%s", diff)
	}
	n.Must(n.Client.Delete(n.Ctx, pod))
	n.Eventually("the endpoint to be deleted", func() error {
		state := n.state()
		if state.Namespaces > 0 || slices.ContainsFunc(state.Endpoints, func(e hns.Endpoint) bool { return e.Name == got.Name }) {
			return fmt.Errorf("HNS has %d namespaces and %+v", state.Namespaces, state.Endpoints)
		}
		return nil
	})
}

// checkLeft wants the objects sorted.
func (n *podNetwork) checkLeft(want ...string) {
	n.T.Helper()
	state := n.state()
	var left []string
	for _, network := range state.Networks {
		left = append(left, "network "+network.Name)
	}
	for _, endpoint := range state.Endpoints {
		left = append(left, "endpoint "+endpoint.Name)
	}
	for _, balancer := range state.LoadBalancers {
		left = append(left, "load balancer "+balancer.Frontend)
	}
	slices.Sort(left)
	if diff := cmp.Diff(want, left); diff != "" {
		n.T.Errorf("HNS after the removal (-want +got):\n%s", diff)
	}
	for _, binary := range []string{"kube-proxy.exe", "flanneld.exe"} {
		if n.host.Wine.ProcessID(binary) != 0 {
			n.T.Errorf("%s still runs", binary)
		}
	}
}

// addFlannelPeer makes a Node as Linux's flanneld leaves it.
func addFlannelPeer(e *labtest.Env) {
	e.T.Helper()
	const prefix = "flannel.alpha.coreos.com/"
	node := &corev1.Node{Spec: corev1.NodeSpec{PodCIDR: peerSubnet}}
	node.Name = "linux-1"
	node.Annotations = map[string]string{
		prefix + "kube-subnet-manager": "true",
		prefix + "backend-type":        "vxlan",
		prefix + "backend-data":        `{"VNI":4096,"VtepMAC":"02:00:00:00:00:20"}`,
		prefix + "public-ip":           peerAddress,
	}
	e.Must(e.Client.Create(e.Ctx, node))
}

func addService(e *labtest.Env) {
	e.T.Helper()
	labels := map[string]string{discoveryv1.LabelServiceName: "web"}
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "web", Labels: labels}
	e.Must(e.Client.Create(e.Ctx, &corev1.Service{
		ObjectMeta: meta,
		Spec:       corev1.ServiceSpec{ClusterIP: serviceIP, Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
	}))
	e.Must(e.Client.Create(e.Ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  meta,
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{peerPod}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
	}))
}

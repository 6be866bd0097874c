// Package calicopod does to a host what the pod of Calico's Windows DaemonSet does with the VXLAN backend,
// after its uninstall-calico-hpc.ps1, its node-service.ps1 and calico-node -startup. It plays no Felix.
package calicopod

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/casement-project/casement/agent/host"
)

// Label is the value of k8s-app on the DaemonSet's pods.
const Label = "calico-node-windows"

// What the pod puts on a host.
const (
	Network    = "Calico"
	Endpoint   = "Calico_ep"
	ConfigPath = `C:\etc\cni\net.d\10-calico.conflist`
	PluginPath = `C:\opt\cni\bin\calico.exe`
)

const config = `{"name": "Calico", "cniVersion": "0.3.1",
  "plugins": [{"type": "calico", "mode": "vxlan", "ipam": {"type": "calico-ipam"}}]}`

// Host is what the pod uses of a machine.
type Host interface {
	// DeleteService stops and deletes a service, if there is one.
	DeleteService(name string) error
	WriteFile(path string, data []byte) error
	Networks() ([]host.Network, error)
	DeleteNetwork(name string) error
	// EnsureNetwork makes a persistent overlay network, and EnsureEndpoint a remote endpoint.
	EnsureNetwork(name string, subnet netip.Prefix) error
	EnsureEndpoint(network, name string, address netip.Addr) error
}

// Node is Calico's memory of one host. The zero value is a host on which it has never run.
type Node struct{ boot, pod string }

// KubeletStarted does what is due when a kubelet process has the pod with this UID.
func (n *Node) KubeletStarted(h Host, address netip.Addr, boot, pod string) error {
	if n.boot != boot || n.pod != pod {
		err := errors.Join(h.DeleteService("kube-proxy"), h.WriteFile(PluginPath, nil), h.WriteFile(ConfigPath, []byte(config)))
		if err != nil {
			return err
		}
	}
	if n.boot != boot {
		if err := deleteNetworks(h); err != nil {
			return err
		}
	}
	if err := h.EnsureNetwork("External", netip.MustParsePrefix("192.168.255.0/30")); err != nil {
		return err
	}
	*n = Node{boot, pod}
	block := Block(address)
	if err := h.EnsureNetwork(Network, block); err != nil {
		return err
	}
	return h.EnsureEndpoint(Network, Endpoint, block.Addr().Next().Next())
}

func deleteNetworks(h Host) error {
	networks, err := h.Networks()
	for _, network := range networks {
		if !strings.EqualFold(network.Type, "nat") {
			err = errors.Join(err, h.DeleteNetwork(network.Name))
		}
	}
	return err
}

// Block stands in for Calico's IPAM: it gives each of 1,024 hosts a /26 of 10.244.0.0/16, by its address.
func Block(address netip.Addr) netip.Prefix {
	bytes := address.As4()
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, bytes[3], bytes[2] % 4 * 64}), 26)
}

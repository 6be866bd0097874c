package sim

import (
	"errors"
	"io/fs"
	"net/netip"

	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
)

func (h *Host) runCalicoPod(kubelet *simhost.Process, uid types.UID) error {
	info := h.Settings().Info
	address := netip.MustParseAddr(info.DefaultRouteAddress)
	return h.calico.KubeletStarted(calicoHost{disk{kubelet}, kubelet.Host.HNS}, address, info.BootID, string(uid))
}

// calicoHost implements calicopod.Host.
type calicoHost struct {
	disk
	host.HNS
}

func (c calicoHost) DeleteService(name string) error {
	err := c.Host.Services.Stop(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, c.Host.Services.Delete(name))
}

func (c calicoHost) EnsureNetwork(name string, subnet netip.Prefix) error {
	return c.CreateNetwork(name, host.Network{Subnet: subnet.String(), ManagementIP: c.Machine.Settings().DefaultRouteAddress}, true)
}

func (c calicoHost) EnsureEndpoint(network, name string, address netip.Addr) error {
	_, err := c.Dataplane().EnsureEndpoint(network, name, address.String())
	return err
}

package lab

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/lab/calicopod"
	"github.com/casement-project/casement/lab/hns"
)

// playCalicoPod acts for the DaemonSet's pod, which Wine cannot run, once for each kubelet process that has it.
func (h *Host) playCalicoPod(ctx context.Context) {
	var node calicopod.Node
	served := 0
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		kubelet := h.Wine.ProcessID("kubelet.exe")
		if kubelet == 0 || kubelet == served {
			return
		}
		var pods corev1.PodList
		onHost := client.MatchingFields{"spec.nodeName": h.Name}
		err := h.lab.Client.List(ctx, &pods, client.MatchingLabels{"k8s-app": calicopod.Label}, onHost)
		if err != nil || len(pods.Items) == 0 {
			return
		}
		machine := wineCalicoHost{ctx: ctx, Host: h, Client: h.Wine.HNS()}
		err = node.KubeletStarted(machine, netip.MustParseAddr(h.Address), strconv.Itoa(h.Wine.Boots()), string(pods.Items[0].UID))
		if err != nil {
			slog.Warn("Calico's pod will try again", "host", h.Name, "error", err)
			return
		}
		served = kubelet
	}, time.Second)
}

// wineCalicoHost implements calicopod.Host.
type wineCalicoHost struct {
	ctx context.Context
	*Host
	hns.Client
}

func (c wineCalicoHost) DeleteService(name string) error {
	if out, _ := c.Wine.Run(c.ctx, "reg", "query", `HKLM\System\CurrentControlSet\Services\`+name); !strings.Contains(out, "ImagePath") {
		return nil
	}
	_, _ = c.Wine.Run(c.ctx, "sc", "stop", name) // It may be stopped already.
	if out, err := c.Wine.Run(c.ctx, "sc", "delete", name); err != nil {
		return fmt.Errorf("sc delete: %w: %s", err, out)
	}
	return nil
}

func (c wineCalicoHost) Networks() (networks []host.Network, err error) {
	state, err := c.State()
	for _, network := range state.Networks {
		networks = append(networks, host.Network{Name: network.Name, Type: network.Type})
	}
	return networks, err
}

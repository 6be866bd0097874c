package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestFlannelFollowsANodeThatWasDeletedAndRegisteredAgain(t *testing.T) {
	e := labtest.Own(t, lab.Options{Network: lab.Flannel})
	h := e.Join(1)[0]
	old := e.Node(h)
	e.Must(e.Client.Delete(e.Ctx, old))
	e.WaitReady(h)
	e.Eventually("a network on the new Node's range, which its peers know of", func() error {
		node := e.Node(h)
		network, err := h.Sim.Host().HNS.Network("flannel.4096")
		announced := node.Annotations["flannel.alpha.coreos.com/backend-data"] != ""
		if node.UID == old.UID || network.Subnet != node.Spec.PodCIDR || !announced {
			return fmt.Errorf("the network has %s, and the Node %s and %v", network.Subnet, node.Spec.PodCIDR, node.Annotations)
		}
		return errors.Join(err, h.Sim.CheckPodNetwork())
	})
}

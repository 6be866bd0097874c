package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab/controlplane"
)

// Network is the pod network that a lab's cluster has.
type Network = v1alpha1.NetworkMode

// The networks.
const (
	// External is a network that Casement does not know. Each host comes with the CNI config that its DaemonSet would write.
	External = v1alpha1.NetworkExternal
	// Calico is installed by its operator. Its DaemonSet controlplane.CalicoWindows exists once the operator would have made it.
	Calico = v1alpha1.NetworkCalico
	// Flannel is installed from its manifest, which does nothing on Windows.
	Flannel = v1alpha1.NetworkFlannel
)

// Network returns the pod network of the lab's cluster.
func (l *Lab) Network() Network { return l.options.Network }

func (o *Options) checkNetwork() error {
	switch o.Network = cmp.Or(o.Network, External); {
	case o.Network == External && o.StockNetwork:
		return errors.New("only the networks calico and flannel have stock settings")
	case o.Network == External:
		return nil
	case o.Network != Calico && o.Network != Flannel:
		return fmt.Errorf("unknown network %q: choose external, calico or flannel", o.Network)
	case o.Flavor == OpenShift:
		return errors.New("the openshift flavor has a network of its own")
	}
	return nil
}

// podCIDR is empty where Nodes need no range of their own.
func (o *Options) podCIDR() string {
	if o.Network == External {
		return ""
	}
	return controlplane.PodCIDR
}

func (l *Lab) playNetwork(ctx context.Context) error {
	switch l.options.Network {
	case Flannel:
		return l.Cluster.SeedFlannel(ctx, l.Client, l.options.StockNetwork)
	case Calico:
		if err := l.Cluster.SeedCalico(ctx, l.Client, l.options.StockNetwork); err != nil {
			return err
		}
		running, stop := context.WithCancel(context.WithoutCancel(ctx))
		l.onStop(stop)
		// A pass that fails, as while a test stops the API server, is made good by the next.
		go wait.UntilWithContext(running, func(ctx context.Context) { _ = l.Cluster.ReconcileCalico(ctx, l.Client) }, 500*time.Millisecond)
	}
	return nil
}

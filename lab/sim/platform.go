package sim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/agent/simhost"
)

const uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// runCSIProxy takes its flags as Go's own package does, with one hyphen or two.
func runCSIProxy(ctx context.Context, p *simhost.Process, _ string) error {
	flags := flag.NewFlagSet("csi-proxy", flag.ContinueOnError)
	flags.SetOutput(p.Output)
	flags.Int("v", 0, "")
	flags.String("kubelet-path", "", "")
	flags.String("log_file", "", "")
	flags.Bool("logtostderr", true, "")
	if err := flags.Parse(arguments(p)); err != nil {
		return err
	}
	fmt.Fprintln(p.Output, "Starting CSI-Proxy Server")
	<-ctx.Done()
	return nil
}

// runCloudNodeManager lifts the taint with which a kubelet waits for its cloud provider.
func runCloudNodeManager(ctx context.Context, p *simhost.Process, _ string) error {
	flags := newFlags(p, "v")
	name, kubeconfig := flags.String("node-name", "", ""), flags.String("kubeconfig", "", "")
	waitRoutes := flags.Bool("wait-routes", true, "")
	if err := parse(flags, p, "node-name", "kubeconfig"); err != nil {
		return err
	}
	if *waitRoutes {
		return errors.New("no controller makes cloud routes in this cluster, so the node's network would stay unavailable")
	}
	client, err := connect(disk{p}, *kubeconfig, "")
	if err != nil {
		return err
	}
	err = keepTrying(ctx, p, func() error {
		node, err := client.CoreV1().Nodes().Get(ctx, *name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == uninitializedTaint })
		_, err = client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(p.Output, "Successfully initialized node %s with cloud provider\n", *name)
	<-ctx.Done()
	return nil
}

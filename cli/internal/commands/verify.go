package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/cli/internal/connect"
	"github.com/casement-project/casement/cli/internal/verify"
	"github.com/casement-project/casement/cli/internal/view"
	"github.com/casement-project/casement/internal/kube"
)

func newVerify(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [HOST...]",
		Short: "Run a test pod on nodes, without a drain",
		Long: `Check that each node's HostProcess DaemonSet pods are Ready, and that its pool's
test pod starts there. With --image, also check DNS, a Service and pod-to-pod
traffic. The pods are made with your own credentials, and deleted afterwards.
The exit code is 1 if anything fails.`,
		Example: "  casement verify\n  casement verify win-1 win-2 \\\n    --image registry.k8s.io/e2e-test-images/agnhost:2.66.1",
	}
	var options verify.Options
	selected := addSelection(g, cmd)
	cmd.Flags().StringVar(&options.Image, "image", "", "Kubernetes' agnhost image, or a copy, with which to check the network")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 0, "how long a pod may take; the default is the pool's testPod.timeout")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if options.Timeout < 0 {
			return errors.New("--timeout is negative")
		}
		err := g.call(cmd, toList, func(ctx context.Context, c *connect.Client) (err error) {
			options.Hosts, err = selected.hosts(ctx, c, names)
			return err
		})
		if err != nil {
			return err
		}
		if len(names) == 0 {
			options.Hosts = slices.DeleteFunc(options.Hosts, func(h *v1alpha1.WindowsHost) bool {
				return h.Status.Phase == v1alpha1.PhaseDuplicate
			})
		}
		return verifyHosts(cmd, g, options)
	}
	return cmd
}

func verifyHosts(cmd *cobra.Command, g *globals, options verify.Options) error {
	if len(options.Hosts) == 0 {
		return errors.New("there is no host to verify")
	}
	config, err := g.cluster.Config()
	if err != nil {
		return err
	}
	c, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Fprintf(cmd.ErrOrStderr(), "Running test pods in namespace %s...\n", v1alpha1.ChecksNamespace)
	results, err := verify.Run(ctx, c, options)
	if len(results) == 0 {
		return err
	}
	page := view.NewPage(cmd.OutOrStdout())
	page.Verification(results)
	if err := errors.Join(err, page.Print()); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r verify.Result) bool { return !r.Passed }) {
		return errReported
	}
	return nil
}

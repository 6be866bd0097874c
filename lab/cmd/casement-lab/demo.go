package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

const demoOpening = `Casement demo

Kubernetes, NATS, SSH and Casement itself are real. The three Windows hosts are
simulated: they run the agent's own code, with stand-ins for the kubelet, flanneld,
kube-proxy and Windows' network stack, but no containers.

`

const demoClosing = `
That was a lab with simulated hosts, and it is now stopped. To keep one running:

  make build
  bin/casement-lab up --dir /tmp/lab --hosts 3 --network flannel &
  bin/casement-lab exec --dir /tmp/lab -- kubectl get windowshosts
`

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Join three simulated hosts, run a workload on them, and remove one",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Print(demoOpening)
			if err := demo(cmd.Context()); err != nil {
				return err
			}
			fmt.Print(demoClosing)
			return nil
		},
	}
}

func demo(ctx context.Context) error {
	l, err := startLab(ctx, lab.Options{Network: lab.Flannel})
	if err != nil {
		return err
	}
	defer l.Stop()
	hosts, err := l.AddHosts(ctx, 3)
	if err != nil {
		return err
	}
	workload, leaver := lab.Workload("web", v1alpha1.DefaultPool, 6), hosts[2]
	pods := "get pods --namespace=default --output=custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName"

	for i, scene := range []struct {
		title string
		act   func() error
		done  func(context.Context) error
		show  []string
	}{{
		"Listing three hosts in the windows-instances ConfigMap",
		func() error { return l.Enroll(ctx, v1alpha1.DefaultPool, hosts...) },
		func(ctx context.Context) error { return l.CheckReady(ctx, hosts...) },
		[]string{"get windowshosts", "get nodes"},
	}, {
		"Running six pods on them, on the cluster's Flannel network",
		func() error { return l.Client.Create(ctx, workload) },
		func(ctx context.Context) error { return l.CheckAvailable(ctx, workload) },
		[]string{pods},
	}, {
		"Deleting the line for " + leaver.DNSName,
		func() error { return l.Unenroll(ctx, leaver) },
		func(ctx context.Context) error {
			return errors.Join(l.CheckGone(ctx, leaver), l.CheckAvailable(ctx, workload))
		},
		[]string{pods, "get nodes"},
	}} {
		fmt.Printf("\n%d. %s\n", i+1, scene.title)
		if err := scene.act(); err != nil {
			return err
		}
		if err := follow(ctx, l, hosts, scene.done); err != nil {
			return err
		}
		for _, args := range scene.show {
			if err := showKubectl(ctx, l, args); err != nil {
				return err
			}
		}
	}
	return nil
}

func showKubectl(ctx context.Context, l *lab.Lab, args string) error {
	fmt.Printf("\n$ kubectl %s\n", args)
	cmd := l.Kubectl(ctx, strings.Fields(args)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

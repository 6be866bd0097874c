package winhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/Microsoft/go-winio"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	runtimev1 "k8s.io/cri-api/pkg/apis/runtime/v1"
)

type cri struct{}

func withRuntime(pipe string, use func(runtimev1.RuntimeServiceClient) error) error {
	return withConn(pipe, func(conn *grpc.ClientConn) error { return use(runtimev1.NewRuntimeServiceClient(conn)) })
}

// withConn takes a pipe as \\.\pipe\name or npipe://./pipe/name.
func withConn(pipe string, use func(*grpc.ClientConn) error) error {
	path := `\\` + strings.TrimLeft(strings.ReplaceAll(strings.TrimPrefix(pipe, "npipe:"), "/", `\`), `\`)
	conn, err := grpc.NewClient("passthrough:///runtime", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return winio.DialPipeContext(ctx, path) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

func (cri) Ping(ctx context.Context, pipe string) error {
	return withRuntime(pipe, func(client runtimev1.RuntimeServiceClient) error {
		_, err := client.Version(ctx, &runtimev1.VersionRequest{})
		return err
	})
}

func (cri) RemoveSandboxes(ctx context.Context, pipe string) error {
	return withRuntime(pipe, func(client runtimev1.RuntimeServiceClient) error {
		list, err := client.ListPodSandbox(ctx, &runtimev1.ListPodSandboxRequest{})
		errs := []error{err}
		for _, sandbox := range list.GetItems() {
			_, err := client.StopPodSandbox(ctx, &runtimev1.StopPodSandboxRequest{PodSandboxId: sandbox.GetId()})
			if err == nil {
				_, err = client.RemovePodSandbox(ctx, &runtimev1.RemovePodSandboxRequest{PodSandboxId: sandbox.GetId()})
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("pod %s: %w", sandbox.GetMetadata().GetName(), err))
			}
		}
		return errors.Join(errs...)
	})
}

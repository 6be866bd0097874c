package winhost

import (
	"context"
	"fmt"
	"net"
	"path"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
	runtimev1 "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/casement-project/casement/agent/host"
)

type preShutdown struct{}

func (preShutdown) Serve(ctx context.Context, name string, run func(context.Context) error) error {
	return serve(name, &handler{ctx: ctx, run: run, alsoAccepts: svc.AcceptPreShutdown})
}

func (preShutdown) SetTimeout(name string, timeout time.Duration) error {
	return withService(name, windows.SERVICE_CHANGE_CONFIG, func(service *mgr.Service) error {
		milliseconds := uint32(timeout.Milliseconds()) // The one field of SERVICE_PRESHUTDOWN_INFO.
		return windows.ChangeServiceConfig2(service.Handle, windows.SERVICE_CONFIG_PRESHUTDOWN_INFO, (*byte)(unsafe.Pointer(&milliseconds)))
	})
}

type containers struct{}

func (containers) Running(ctx context.Context, pipe string) (all []host.Container, err error) {
	running := &runtimev1.ContainerFilter{State: &runtimev1.ContainerStateValue{State: runtimev1.ContainerState_CONTAINER_RUNNING}}
	err = withRuntime(pipe, func(client runtimev1.RuntimeServiceClient) error {
		list, err := client.ListContainers(ctx, &runtimev1.ListContainersRequest{Filter: running})
		for _, c := range list.GetContainers() {
			// A pod that cannot be examined is stopped all the same, with the last.
			pod, _ := client.PodSandboxStatus(ctx, &runtimev1.PodSandboxStatusRequest{PodSandboxId: c.GetPodSandboxId()})
			meta := pod.GetStatus().GetMetadata()
			all = append(all, host.Container{
				ID: c.GetId(), Name: path.Join(meta.GetNamespace(), meta.GetName(), c.GetMetadata().GetName()),
				PodIP: pod.GetStatus().GetNetwork().GetIp(), Annotations: c.GetAnnotations(),
			})
		}
		return err
	})
	return all, err
}

func (containers) Exec(ctx context.Context, pipe, id string, command []string) error {
	return withRuntime(pipe, func(client runtimev1.RuntimeServiceClient) error {
		result, err := client.ExecSync(ctx, &runtimev1.ExecSyncRequest{ContainerId: id, Cmd: command})
		if code := result.GetExitCode(); code != 0 {
			return fmt.Errorf("it exited with code %d", code)
		}
		return err
	})
}

func (containers) Stop(ctx context.Context, pipe, id string, grace time.Duration) error {
	return withRuntime(pipe, func(client runtimev1.RuntimeServiceClient) error {
		_, err := client.StopContainer(ctx, &runtimev1.StopContainerRequest{ContainerId: id, Timeout: int64(grace.Round(time.Second).Seconds())})
		return err
	})
}

func (containers) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

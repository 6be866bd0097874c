package host

import (
	"context"
	"errors"
	"net"
	"time"
)

// ErrShuttingDown is the cause with which a pre-shutdown notice ends a context.
var ErrShuttingDown = errors.New("the machine is shutting down")

// PreShutdown is the notice that Windows gives the services that ask for it, while all others still run.
type PreShutdown interface {
	// Serve is Services.Serve for such a service. Windows waits for run to return, up to the service's timeout.
	Serve(ctx context.Context, name string, run func(context.Context) error) error
	// SetTimeout replaces the default, which is 10 s.
	SetTimeout(name string, timeout time.Duration) error
}

// Containers are those of the container runtime on a named pipe.
type Containers interface {
	Running(ctx context.Context, pipe string) ([]Container, error)
	// Exec runs a command in a container, until ctx ends at the latest. An exit code other than 0 is an error.
	Exec(ctx context.Context, pipe, id string, command []string) error
	// Stop asks a container to exit, and kills it after grace. It returns when the container has ended.
	Stop(ctx context.Context, pipe, id string, grace time.Duration) error
	// Dial connects to a pod.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Container is one that runs.
type Container struct {
	ID string
	// Name is namespace/pod/container.
	Name string
	// PodIP is empty in a HostProcess pod.
	PodIP string
	// Annotations are the kubelet's.
	Annotations map[string]string
}

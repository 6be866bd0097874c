package main

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/casement-project/casement/agent/host"
)

type services struct{}

func (services) Names() ([]string, error)               { return get[[]string]("Services.Names") }
func (services) Create(config host.ServiceConfig) error { return do("Services.Create", config) }
func (services) Update(config host.ServiceConfig) error { return do("Services.Update", config) }
func (services) Delete(name string) error               { return do("Services.Delete", name) }
func (services) Start(name string) error                { return do("Services.Start", name) }
func (services) Stop(name string) error                 { return do("Services.Stop", name) }

func (services) Config(name string) (host.ServiceConfig, error) {
	return get[host.ServiceConfig]("Services.Config", name)
}

func (services) Status(name string) (host.ServiceStatus, error) {
	return get[host.ServiceStatus]("Services.Status", name)
}

func (services) Serve(ctx context.Context, name string, run func(context.Context) error) error {
	if err := do("Service.Begin", name); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		_ = do("Service.AwaitStop")
	}()
	return errors.Join(run(ctx), do("Service.End"))
}

type processes struct{}

func (processes) List() ([]host.Process, error) { return get[[]host.Process]("Processes.List") }
func (processes) Kill(pid int) error            { return do("Processes.Kill", pid) }

func (processes) Self() host.Process {
	self, _ := get[host.Process]("Processes.Self")
	return self
}

func (processes) Start(command host.Command) (int, func() int, error) {
	pid, err := get[int]("Processes.Start", command.Args, command.Env)
	if err != nil {
		return 0, nil, err
	}
	if command.Output == nil {
		command.Output = io.Discard
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			data, _ := get[[]byte]("Child.Output", pid)
			if len(data) == 0 {
				return
			}
			_, _ = command.Output.Write(data)
		}
	}()
	return pid, func() int {
		<-ended
		code, _ := get[int]("Child.ExitCode", pid)
		return code
	}, nil
}

func (processes) Wait(ctx context.Context, pid int) error {
	gone := make(chan error, 1)
	go func() { gone <- do("Processes.Wait", pid) }()
	select {
	case err := <-gone:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type system struct{}

func (system) Info() (host.Info, error)                      { return get[host.Info]("System.Info") }
func (system) Reboot() error                                 { return do("System.Reboot") }
func (system) Reach(_ context.Context, address string) error { return do("System.Reach", address) }

func (system) Now() time.Time {
	now, _ := get[time.Time]("System.Now")
	return now
}

func (system) TryLock() (func(), error) {
	if err := do("System.TryLock"); err != nil {
		return nil, err
	}
	return func() { _ = do("System.Unlock") }, nil
}

func (system) EnableFeature(_ context.Context, name string) (bool, error) {
	return get[bool]("System.EnableFeature", name)
}

type runtime struct{}

func (runtime) Ping(_ context.Context, pipe string) error { return do("Runtime.Ping", pipe) }

func (runtime) RemoveSandboxes(_ context.Context, pipe string) error {
	return do("Runtime.RemoveSandboxes", pipe)
}

// set sends its items as bytes, since a certificate is not text.
type set string

func (s set) Add(_ context.Context, item string) error { return do(string(s)+".Add", []byte(item)) }

func (s set) Has(_ context.Context, item string) (bool, error) {
	return get[bool](string(s)+".Has", []byte(item))
}

func (s set) Remove(_ context.Context, item string) error {
	return do(string(s)+".Remove", []byte(item))
}

type firewall struct{ set }

func (firewall) Allow(_ context.Context, name string, port uint32) error {
	return do("Firewall.Allow", name, port)
}

type hns struct{}

func (hns) Network(name string) (host.Network, error) { return get[host.Network]("HNS.Network", name) }
func (hns) DeleteNetwork(name string) error           { return do("HNS.DeleteNetwork", name) }

func (hns) Endpoint(network, name string) (string, error) {
	return get[string]("HNS.Endpoint", network, name)
}

func (hns) AddHostEndpoint(network, name string) error {
	return do("HNS.AddHostEndpoint", network, name)
}

type naming struct{}

func (naming) Rename(hostname string) error { return do("Naming.Rename", hostname) }

func (naming) Dial(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("the upgrade suite gives this agent no metadata service")
}

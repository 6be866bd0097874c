package winhost

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/casement-project/casement/agent/host"
)

const (
	description = "Managed by Casement, which undoes changes to this service."
	localSystem = "LocalSystem"
)

var (
	startTypes = map[host.StartType]uint32{host.Manual: mgr.StartManual, host.Automatic: mgr.StartAutomatic, host.Disabled: mgr.StartDisabled}
	// A paused service counts as running: it has a process, and can be stopped.
	states = map[svc.State]host.State{
		svc.Stopped: host.Stopped, svc.StartPending: host.Starting, svc.Running: host.Running, svc.StopPending: host.Stopping,
		svc.Paused: host.Running, svc.PausePending: host.Running, svc.ContinuePending: host.Running,
	}
)

type services struct{}

func withManager(use func(*mgr.Mgr) error) error {
	manager, err := mgr.Connect()
	if err != nil {
		return explain(fmt.Errorf("opening the service manager: %w", err))
	}
	defer func() { _ = manager.Disconnect() }()
	return explain(use(manager))
}

// withService holds no handle for long, since an open one keeps a deleted service in being.
func withService(name string, access uint32, use func(*mgr.Service) error) error {
	return withManager(func(manager *mgr.Mgr) error {
		wide, err := windows.UTF16PtrFromString(name)
		if err != nil {
			return err
		}
		handle, err := windows.OpenService(manager.Handle, wide, access)
		if err != nil {
			return fmt.Errorf("service %s: %w", name, err)
		}
		service := &mgr.Service{Name: name, Handle: handle}
		defer service.Close()
		return use(service)
	})
}

func (services) Config(name string) (host.ServiceConfig, error) {
	config := host.ServiceConfig{Name: name, Start: host.Automatic}
	err := withService(name, windows.SERVICE_QUERY_CONFIG, func(service *mgr.Service) error {
		actual, err := service.Config()
		if err != nil {
			return err
		}
		for start, code := range startTypes {
			if code == actual.StartType {
				config.Start = start
			}
		}
		config.Customized = len(actual.Dependencies) > 0 || !strings.EqualFold(actual.ServiceStartName, localSystem)
		if config.Command, err = windows.DecomposeCommandLine(actual.BinaryPathName); err != nil {
			return err
		}
		actions, err := service.RecoveryActions()
		if len(actions) > 0 && actions[0].Type == mgr.ServiceRestart {
			config.RestartAfter = actions[0].Delay
		}
		return err
	})
	return config, err
}

func (services) Status(name string) (status host.ServiceStatus, err error) {
	err = withService(name, windows.SERVICE_QUERY_STATUS, func(service *mgr.Service) error {
		actual, err := service.Query()
		if err == nil && actual.State != svc.Stopped {
			status = host.ServiceStatus{State: states[actual.State], PID: int(actual.ProcessId)}
		}
		return err
	})
	return status, err
}

func (services) Names() (names []string, err error) {
	err = withManager(func(manager *mgr.Mgr) error {
		names, err = manager.ListServices()
		return err
	})
	return names, err
}

func (services) Create(config host.ServiceConfig) error {
	return withManager(func(manager *mgr.Mgr) error {
		settings := mgr.Config{StartType: startTypes[config.Start], ErrorControl: mgr.ErrorNormal, DisplayName: config.Name, Description: description}
		service, err := manager.CreateService(config.Name, config.Command[0], settings, config.Command[1:]...)
		if err != nil {
			return err
		}
		defer service.Close()
		return setRecovery(service, config.RestartAfter)
	})
}

func (services) Update(config host.ServiceConfig) error {
	return withService(config.Name, windows.SERVICE_ALL_ACCESS, func(service *mgr.Service) error {
		command, err := windows.UTF16PtrFromString(windows.ComposeCommandLine(config.Command))
		if err != nil {
			return err
		}
		// An empty list ends in two zeros. A nil one would mean "as it is".
		noDependencies := make([]uint16, 2)
		err = windows.ChangeServiceConfig(service.Handle, windows.SERVICE_WIN32_OWN_PROCESS, startTypes[config.Start], mgr.ErrorNormal,
			command, nil, nil, &noDependencies[0], windows.StringToUTF16Ptr(localSystem), windows.StringToUTF16Ptr(""), nil)
		if err != nil {
			return err
		}
		text := windows.SERVICE_DESCRIPTION{Description: windows.StringToUTF16Ptr(description)}
		if err := windows.ChangeServiceConfig2(service.Handle, windows.SERVICE_CONFIG_DESCRIPTION, (*byte)(unsafe.Pointer(&text))); err != nil {
			return err
		}
		return setRecovery(service, config.RestartAfter)
	})
}

func setRecovery(service *mgr.Service, after time.Duration) error {
	if after == 0 {
		return service.ResetRecoveryActions()
	}
	// Windows repeats the last action for every later failure.
	return service.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: after}}, uint32(time.Hour.Seconds()))
}

func (services) Delete(name string) error {
	return withService(name, windows.DELETE, (*mgr.Service).Delete)
}

func (services) Start(name string) error {
	return withService(name, windows.SERVICE_START, func(service *mgr.Service) error {
		return except(service.Start(), windows.ERROR_SERVICE_ALREADY_RUNNING)
	})
}

func (services) Stop(name string) error {
	return withService(name, windows.SERVICE_STOP, func(service *mgr.Service) error {
		_, err := service.Control(svc.Stop)
		return except(err, windows.ERROR_SERVICE_NOT_ACTIVE)
	})
}

func (services) Serve(ctx context.Context, name string, run func(context.Context) error) error {
	return serve(name, &handler{ctx: ctx, run: run})
}

func serve(name string, h *handler) error {
	err := svc.Run(name, h)
	return errors.Join(explain(err), h.err)
}

type handler struct {
	ctx context.Context
	run func(context.Context) error
	err error
	// alsoAccepts is beside a stop and a shutdown.
	alsoAccepts svc.Accepted
}

func (h *handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (specific bool, code uint32) {
	ctx, stop := context.WithCancelCause(h.ctx)
	defer stop(nil)
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown | h.alsoAccepts}
	done := make(chan error, 1)
	go func() { done <- h.run(ctx) }()
	for {
		select {
		case h.err = <-done:
			if h.err != nil {
				return true, 1
			}
			return false, 0
		case request := <-requests:
			switch request.Cmd {
			case svc.Stop, svc.Shutdown:
				status <- svc.Status{State: svc.StopPending}
				stop(nil)
			case svc.PreShutdown:
				status <- svc.Status{State: svc.StopPending}
				stop(host.ErrShuttingDown)
			}
		}
	}
}

package simhost

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
)

type service struct {
	config  host.ServiceConfig
	state   host.State
	process *Process
	stop    context.CancelFunc
	deleted bool

	preShutdownTimeout time.Duration
}

func (m *Machine) service(name string) (*service, error) {
	if s := m.services[strings.ToLower(name)]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("service %s: %w", name, fs.ErrNotExist)
}

func (m *Machine) stopped(s *service) {
	s.state, s.process, s.stop = host.Stopped, nil, nil
	if s.deleted {
		delete(m.services, strings.ToLower(s.config.Name))
	}
}

// crashed handles a process that ended without reporting Stopped.
func (m *Machine) crashed(s *service) {
	m.stopped(s)
	if !m.on || s.config.RestartAfter == 0 {
		return
	}
	boot, name := m.boots, s.config.Name
	time.AfterFunc(s.config.RestartAfter, func() {
		if m.Boots() == boot {
			_ = m.startService(name)
		}
	})
}

func (m *Machine) startService(name string) error {
	m.mu.Lock()
	s, err := m.service(name)
	if err != nil {
		m.mu.Unlock()
		return err
	}
	now := *s
	m.mu.Unlock()
	switch {
	case now.deleted:
		return host.ErrDeletePending
	case now.state != host.Stopped:
		return nil
	case now.config.Start == host.Disabled:
		return fmt.Errorf("service %s is disabled", name)
	}
	_, err = m.spawn(host.Command{Args: now.config.Command}, nil, s)
	return err
}

type services struct{ *view }

func (ss services) read(name string) (service, error) {
	ss.m.mu.Lock()
	defer ss.m.mu.Unlock()
	if err := ss.alive(); err != nil {
		return service{}, err
	}
	s, err := ss.m.service(name)
	if err != nil {
		return service{}, err
	}
	return *s, nil
}

func (ss services) edit(kind, name string, do func(*service) error) error {
	return ss.update(kind, name, func() error {
		s, err := ss.m.service(name)
		if err != nil {
			return err
		}
		return do(s)
	})
}

func (ss services) Config(name string) (host.ServiceConfig, error) {
	s, err := ss.read(name)
	s.config.Command = slices.Clone(s.config.Command)
	return s.config, err
}

func (ss services) Status(name string) (host.ServiceStatus, error) {
	s, err := ss.read(name)
	if s.process == nil {
		return host.ServiceStatus{}, err
	}
	return host.ServiceStatus{State: s.state, PID: s.process.PID}, nil
}

func (ss services) Names() ([]string, error) {
	ss.m.mu.Lock()
	defer ss.m.mu.Unlock()
	var names []string
	for _, s := range ss.m.services {
		names = append(names, s.config.Name)
	}
	slices.Sort(names)
	return names, ss.alive()
}

func (ss services) Create(config host.ServiceConfig) error {
	return ss.update("service-create", config.Name, func() error {
		s, err := ss.m.service(config.Name)
		switch {
		case err != nil:
			ss.m.services[strings.ToLower(config.Name)] = &service{config: config}
			return nil
		case s.deleted:
			return host.ErrDeletePending
		default:
			return fmt.Errorf("service %s: %w", config.Name, fs.ErrExist)
		}
	})
}

func (ss services) Update(config host.ServiceConfig) error {
	return ss.edit("service-update", config.Name, func(s *service) error {
		if s.deleted {
			return host.ErrDeletePending
		}
		s.config = config
		return nil
	})
}

func (ss services) Delete(name string) error {
	return ss.edit("service-delete", name, func(s *service) error {
		s.deleted = true
		if s.state == host.Stopped {
			ss.m.stopped(s)
		}
		return nil
	})
}

func (ss services) Start(name string) error {
	return ss.change("service-start", name, func() error { return ss.m.startService(name) })
}

func (ss services) Stop(name string) error {
	return ss.edit("service-stop", name, func(s *service) error {
		switch s.state {
		case host.Starting:
			return fmt.Errorf("service %s cannot accept a stop while it starts", name)
		case host.Running:
			s.state = host.Stopping
			s.stop()
		}
		return nil
	})
}

func (ss services) Serve(ctx context.Context, _ string, run func(context.Context) error) error {
	m := ss.m
	running, stop := context.WithCancel(ctx)
	defer stop()
	m.mu.Lock()
	if ss.p == nil || ss.p.service == nil || ss.p.service.process != ss.p {
		m.mu.Unlock()
		return errors.New("the service manager did not start this process")
	}
	s := ss.p.service
	s.state, s.stop = host.Running, stop
	m.mu.Unlock()

	err := run(running)

	m.mu.Lock()
	if s.process == ss.p {
		m.stopped(s)
	}
	linger := m.settings.StopLinger
	m.mu.Unlock()
	_ = sleep(ctx, linger)
	return err
}

package simhost

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/casement-project/casement/agent/host"
)

const defaultPreShutdownTimeout = 10 * time.Second

type preShutdown struct{ *view }

func (ps preShutdown) Serve(ctx context.Context, name string, run func(context.Context) error) error {
	return services(ps).Serve(ctx, name, func(ctx context.Context) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		ps.m.mu.Lock()
		ps.p.notify = cancel
		ps.m.mu.Unlock()
		return run(ctx)
	})
}

func (ps preShutdown) SetTimeout(name string, timeout time.Duration) error {
	return services(ps).edit("service-update", name, func(s *service) error {
		s.preShutdownTimeout = timeout
		return nil
	})
}

// shutDown gives notice to the services that asked for it, and goes on with the reboot when each has ended or had its time.
func (m *Machine) shutDown(next func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var notified sync.WaitGroup
	for _, s := range m.services {
		if p := s.process; p != nil && p.notify != nil && s.state == host.Running {
			s.state = host.Stopping
			p.notify(host.ErrShuttingDown)
			timeout := time.After(cmp.Or(s.preShutdownTimeout, defaultPreShutdownTimeout))
			notified.Go(func() {
				select {
				case <-p.done:
				case <-timeout:
				}
			})
		}
	}
	reboot := m.reboot
	go func() {
		notified.Wait()
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.reboot == reboot {
			m.scheduleReboot(0, next)
		}
	}()
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/logfile"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// A program that answers no health check counts as healthy once it has outlived its own start-up
	// checks. A kubelet needs longer than this to renew its Lease, so no node waits for it.
	minUptime           = 200 * time.Millisecond
	minUptimeAfterCrash = 3 * time.Second
	pingTimeout         = 3 * time.Second

	// Activation gives up on a service after this many starts.
	maxStarts = 3
	// The delay between starts doubles from minBackoff to maxBackoff, and is forgotten after calmAfter.
	minBackoff = 250 * time.Millisecond
	maxBackoff = time.Minute
	calmAfter  = 3 * time.Minute
)

var errStopped = errors.New("is stopped")

// serviceHealth returns what is wrong with a service, in words that follow its name.
func (a *agent) serviceHealth(ctx context.Context, service *casementv1.Service) error {
	status, run, err := a.observe(service.GetName())
	switch {
	case err != nil:
		return fmt.Errorf("cannot be examined: %w", err)
	case status.State == host.Stopped:
		if last, _ := state.LoadRun(a.disk, service.GetName(), a.info.BootID); last.Exit != "" {
			return fmt.Errorf("%w: it %s", errStopped, last.Exit)
		}
		return errStopped
	case status.State == host.Stopping || run.Exit != "":
		return errors.New("is stopping")
	case run.PID == 0 && service.GetCriPipe() == "":
		// On a full disk no run is recorded, but a runtime can still speak for itself.
		return errors.New("is starting")
	}
	uptime := a.System.Now().Sub(run.Started).Abs()
	if run.AfterCrash && uptime < minUptimeAfterCrash {
		return errors.New("has just been restarted after a crash")
	}
	if service.GetCriPipe() == "" {
		if uptime < minUptime {
			return errors.New("is starting")
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if err := a.Runtime.Ping(ctx, service.GetCriPipe()); err != nil {
		return fmt.Errorf("runs, but does not answer over CRI: %w", err)
	}
	return nil
}

// planHealth returns the first thing that keeps the host from matching the active plan.
func (a *agent) planHealth(ctx context.Context) error {
	if a.state.Inherited() != nil {
		return a.inheritedHealth(a.state.WMCO)
	}
	if a.state.Active() == nil {
		return errors.New("no plan is active")
	}
	if err := a.cloned(); err != nil {
		return err
	}
	for _, service := range a.state.Plan.GetServices() {
		err := cmp.Or(a.unmetNeed(a.state.Active(), service), a.serviceHealth(ctx, service))
		if err == nil && isProxy(service) {
			err = a.proxyHealth(a.state.Active())
		}
		if err != nil {
			return fmt.Errorf("%s %w", service.GetName(), err)
		}
	}
	if !a.state.Applied {
		return errors.New("the plan is not wholly applied")
	}
	drifted, err := a.driftedFiles()
	if len(drifted) > 0 {
		return fmt.Errorf("%s differs from the plan", drifted[0].GetPath())
	}
	return err
}

// starter starts stopped services in order, and backs off from those that keep exiting.
// Activation and the resident agent share it, so both start things in the same way.
type starter map[string]*attempts

type attempts struct {
	count int
	last  time.Time
	// err is why the last start failed.
	err error
}

// ailment is a service that is not healthy.
type ailment struct {
	service *casementv1.Service
	err     error
}

// advance starts what can be started now, if may allows it, and never waits.
func (s starter) advance(ctx context.Context, a *agent, may func(name string) bool) []ailment {
	var ailing []ailment
	for _, service := range a.state.Active().GetServices() {
		err := a.serviceHealth(ctx, service)
		if errors.Is(err, errStopped) && may(service.GetName()) {
			if blocker := a.prerequisites(ctx, service, ailing); blocker != nil {
				err = blocker
			} else if s.start(a, service.GetName()) {
				err = errors.New("is starting")
			} else if failure := s[service.GetName()].err; failure != nil {
				err = fmt.Errorf("%w: %w", errStopped, failure)
			}
		}
		if err != nil {
			ailing = append(ailing, ailment{service, err})
		}
	}
	return ailing
}

// prerequisites says why a service cannot start yet. Every start goes through it, after a boot too,
// so this is the place for a step that must come between two services. It is asked again until it
// returns nil, and must not wait.
func (a *agent) prerequisites(_ context.Context, service *casementv1.Service, ailing []ailment) error {
	for _, other := range ailing {
		if slices.Contains(service.GetDependsOn(), other.service.GetName()) {
			return fmt.Errorf("waits for %s", other.service.GetName())
		}
	}
	if err := a.unmetNeed(a.state.Active(), service); err != nil || !isProxy(service) {
		return err
	}
	return a.beforeProxyStarts(a.state.Active())
}

// start reports whether it started the service.
func (s starter) start(a *agent, name string) bool {
	tried := s[name]
	if tried == nil || time.Since(tried.last) > calmAfter {
		tried = &attempts{}
		s[name] = tried
	}
	if tried.count > 0 && time.Since(tried.last) < min(minBackoff<<min(tried.count-1, 16), maxBackoff) {
		return false
	}
	last, _ := state.LoadRun(a.disk, name, a.info.BootID)
	tried.count, tried.last = tried.count+1, time.Now()
	tried.err = a.Services.Start(name)
	switch {
	case tried.err != nil:
		a.log.Error("cannot start "+name, "error", tried.err)
	case last.BootID == "":
		a.log.Info("started " + name) // Its first start in a boot mends nothing.
	case last.Exit != "":
		a.did("started %s, which had %s", name, last.Exit)
	default:
		a.did("started %s, which was stopped", name)
	}
	return tried.err == nil
}

// bringUp starts the plan's services and waits until all are healthy. It runs meanwhile once, when
// the last has been started or one has failed.
func (a *agent) bringUp(ctx context.Context, timeout time.Duration, meanwhile step) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s := starter{}
	err := s.await(waiting, a, timeout, func(ailing []ailment) bool {
		return !slices.ContainsFunc(ailing, func(x ailment) bool { return s[x.service.GetName()] == nil })
	})
	if err := errors.Join(err, meanwhile(ctx)); err != nil {
		return err
	}
	return s.await(waiting, a, timeout, func(ailing []ailment) bool { return len(ailing) == 0 })
}

func (s starter) await(ctx context.Context, a *agent, timeout time.Duration, enough func([]ailment) bool) error {
	var ailing []ailment
	spent := func(name string) bool { return s[name] != nil && s[name].count >= maxStarts }
	later := a.leftToResident()
	err := poll(ctx, func() (bool, error) {
		// The last look must not fail only because time is up.
		ailing = s.advance(context.WithoutCancel(ctx), a, func(name string) bool { return !spent(name) && !slices.Contains(later, name) })
		ailing = slices.DeleteFunc(ailing, func(x ailment) bool { return slices.Contains(later, x.service.GetName()) })
		for _, x := range ailing {
			if name := x.service.GetName(); spent(name) && errors.Is(x.err, errStopped) {
				return false, a.serviceFailed(x, fmt.Sprintf("after %d starts", maxStarts), s[name].err)
			}
		}
		return enough(ailing), nil
	})
	if errors.Is(err, context.DeadlineExceeded) && len(ailing) > 0 {
		return a.serviceFailed(ailing[0], "after "+timeout.String(), nil)
	}
	return err
}

func (a *agent) serviceFailed(x ailment, when string, startErr error) error {
	message := fmt.Sprintf("%s, %s %v", when, x.service.GetName(), x.err)
	if startErr != nil && !errors.Is(x.err, startErr) {
		message += ": " + startErr.Error()
	}
	if tail, _ := logfile.Tail(a.disk, x.service.GetLogPath(), 10, maxMessage/2); len(tail) > 0 {
		message += "; its log ends:\n" + strings.TrimSpace(string(tail))
	}
	return reason.ServiceFailed.Errorf("%s", message)
}

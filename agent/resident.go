package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/internal/version"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// driftInterval is the time between passes on a healthy host. A service's exit cuts it short.
	driftInterval = 30 * time.Second
	// While a service is on its way up, the time between passes grows from minRest to maxRest.
	minRest = 50 * time.Millisecond
	maxRest = 5 * time.Second
	// busyRest is the time between tries for the host lock.
	busyRest    = time.Second
	keptRepairs = 10
)

// resident keeps the host at its last plan, with no help from the cluster.
type resident struct {
	*agent
	starter starter
	rest    time.Duration
	// complaint is the last error logged, so that a lasting one is logged once.
	complaint string
}

func reside(ctx context.Context, h host.Host) error {
	r := &resident{agent: newAgent(h), starter: starter{}}
	r.log.Info("the resident agent has started", "version", version.String())
	for ctx.Err() == nil {
		r.sleep(ctx, r.pass(ctx))
	}
	return nil
}

// pass looks at the host once, and returns how long to rest.
func (r *resident) pass(ctx context.Context) time.Duration {
	unlock, err := r.System.TryLock()
	if errors.Is(err, host.ErrLocked) {
		r.state = nil
		return busyRest
	}
	settled := true
	if err == nil {
		defer unlock()
		settled, err = r.tend(ctx)
	}
	if err == nil {
		r.complaint = ""
	} else if err.Error() != r.complaint && ctx.Err() == nil {
		r.complaint = err.Error()
		r.log.Error("cannot keep the host at its plan", "error", err)
	}
	if settled {
		r.rest = 0
		return driftInterval
	}
	r.rest = min(max(r.rest+r.rest/2, minRest), maxRest)
	return r.rest
}

// tend repairs what it may, and reports whether every service is healthy or beyond its help.
func (r *resident) tend(ctx context.Context) (settled bool, err error) {
	if err = r.look(); err == nil && r.state.Inherited() != nil {
		return r.tendInherited(ctx)
	}
	if err != nil || r.state.Active() == nil {
		return err == nil, err
	}
	if err := r.cloned(); err != nil {
		return true, err
	}
	r.changes = nil
	// An interrupted activation is finished even in a pause, and that is no repair.
	interrupted := !r.state.Applied
	paused := r.repairPaused()
	// First, so that no runtime starts with the CNI config of an earlier boot.
	networkErr := r.followNetwork(ctx, r.state.Active())
	if !paused {
		err = runSteps(ctx, r.configure, r.stopOutdated)
	}
	if interrupted && err == nil {
		err = r.finish(ctx)
	}
	proxySettled, proxyErr := r.followProxy(ctx, r.state.Active())
	// A file that cannot be repaired does not keep the services down.
	ailing := r.starter.advance(ctx, r.agent, func(name string) bool { return !paused || !r.ranSinceBoot(name) })
	if !interrupted {
		err = errors.Join(err, r.recordRepairs())
	}
	return len(ailing) == 0 && networkErr == nil && proxySettled, errors.Join(err, networkErr, proxyErr)
}

func (a *agent) repairPaused() bool {
	until := a.state.Plan.GetRepairPausedUntil()
	return a.state.Applied && until != nil && a.System.Now().Before(until.AsTime())
}

func (r *resident) stopOutdated(ctx context.Context) error {
	return r.stopWhere(ctx, func(*casementv1.Service, state.Run) bool { return false })
}

func (r *resident) ranSinceBoot(name string) bool {
	run, err := state.LoadRun(r.disk, name, r.info.BootID)
	return err != nil || run.BootID != ""
}

func (r *resident) recordRepairs() error {
	if len(r.changes) == 0 {
		return nil
	}
	s := r.state
	s.RepairCount++
	s.Repairs = append(s.Repairs, text(r.System.Now().UTC().Format(time.RFC3339)+" "+strings.Join(r.changes, "; ")))
	s.Repairs = s.Repairs[max(0, len(s.Repairs)-keptRepairs):]
	return r.save()
}

// sleep rests until the time is up or a service's wrapper ends.
func (r *resident) sleep(ctx context.Context, rest time.Duration) {
	resting, wake := context.WithTimeout(ctx, rest)
	defer wake()
	for _, service := range r.state.Active().GetServices() {
		if status, err := r.Services.Status(service.GetName()); err == nil && status.PID != 0 {
			go func() {
				if r.Processes.Wait(resting, status.PID) == nil {
					// Windows needs a moment to notice the exit too.
					time.AfterFunc(minRest, wake)
				}
			}()
		} else if rest > maxRest && r.complaint == "" {
			// It ended between the pass and now.
			time.AfterFunc(minRest, wake)
		}
	}
	<-resting.Done()
}

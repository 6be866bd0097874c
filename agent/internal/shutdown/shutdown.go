// Package shutdown stops a node's pods before Windows goes down. The kubelet cannot, since it is not a Windows service itself.
package shutdown

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/supervise"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	gracePeriodAnnotation = "io.kubernetes.pod.terminationGracePeriod"
	// minGrace is what the kubelet gives a container whose preStop hook has used up its time.
	minGrace = 2 * time.Second
	// killTime is how long the runtime may take over a container whose grace has ended.
	killTime = 5 * time.Second
)

// Timeout is how long Windows must wait for StopPods.
func Timeout(settings *casementv1.Shutdown) time.Duration {
	return seconds(settings.GetSeconds()) + 3*(minGrace+killTime)
}

func seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }

type stopper struct {
	*local.Machine
	pipe string
}

// StopPods stops HostProcess pods last, since the others' network and volumes depend on them. CRI does not tell a pod's priority.
func StopPods(ctx context.Context, m *local.Machine) {
	plan := m.State.Active()
	settings := plan.GetShutdown()
	if settings == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout(settings))
	defer cancel()
	m.Log.Info("Windows is shutting down: stopping pods", "seconds", settings.GetSeconds())
	s := stopper{m, local.RuntimePipe(plan)}
	s.stopKubelet(ctx, plan.GetKubelet().GetService())
	end := time.Now().Add(seconds(settings.GetSeconds()))
	running, err := m.Containers.Running(ctx, s.pipe)
	if err != nil {
		m.Log.Error("cannot list the containers", "error", err)
		return
	}
	var ordinary, hostProcess []host.Container
	for _, c := range running {
		if c.PodIP == "" {
			hostProcess = append(hostProcess, c)
		} else {
			ordinary = append(ordinary, c)
		}
	}
	s.stopAll(ctx, ordinary, end.Add(-seconds(settings.GetHostProcessSeconds())))
	s.stopAll(ctx, hostProcess, end)
	m.Log.Info("the pods have had their time", "containers", len(running))
}

// stopKubelet keeps it from starting the containers again. The service manager may refuse requests by now, so its process is ended too.
func (s stopper) stopKubelet(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, killTime)
	defer cancel()
	_ = s.Services.Stop(name)
	if err := supervise.New(s.Machine).EndOrphan(ctx, name); err != nil {
		s.Log.Error("cannot stop the kubelet", "error", err)
	}
}

func (s stopper) stopAll(ctx context.Context, containers []host.Container, end time.Time) {
	var all sync.WaitGroup
	for _, c := range containers {
		all.Go(func() { s.stop(ctx, c, time.Until(end)) })
	}
	all.Wait()
}

// stop shares the pod's grace period between its preStop hook and its exit, as the kubelet does.
func (s stopper) stop(ctx context.Context, c host.Container, grace time.Duration) {
	if own, err := strconv.ParseUint(c.Annotations[gracePeriodAnnotation], 10, 32); err == nil {
		grace = min(grace, seconds(uint32(own)))
	}
	end := time.Now().Add(grace)
	if grace > 0 {
		hookCtx, cancel := context.WithDeadline(ctx, end)
		defer cancel()
		if err := s.preStop(hookCtx, c); err != nil {
			s.Log.Warn("a preStop hook failed", "container", c.Name, "error", err)
		}
	}
	grace = max(time.Until(end), minGrace)
	ctx, cancel := context.WithTimeout(ctx, grace+killTime)
	defer cancel()
	if err := s.Containers.Stop(ctx, s.pipe, c.ID, grace); err != nil {
		s.Log.Error("cannot stop a container", "container", c.Name, "error", err)
	}
}

package resident

import (
	"context"
	"errors"
	"fmt"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/shutdown"
)

// askForShutdownTime has Windows wait for the pods. The setting goes with the service, and delays nothing once the agent has ended.
func (r *resident) askForShutdownTime() error {
	settings := r.State.Active().GetShutdown()
	if settings == nil || shutdown.Timeout(settings) == r.shutdownTimeout {
		return nil
	}
	if err := r.PreShutdown.SetTimeout(local.ResidentName, shutdown.Timeout(settings)); err != nil {
		return fmt.Errorf("asking for time to stop pods at a shutdown: %w", err)
	}
	r.shutdownTimeout = shutdown.Timeout(settings)
	return nil
}

// stopPodsAtShutdown does nothing if only the agent is being stopped. It takes no lock, since Windows would not wait for one.
func (r *resident) stopPodsAtShutdown(ctx context.Context) error {
	if !errors.Is(context.Cause(ctx), host.ErrShuttingDown) {
		return nil
	}
	if err := r.Load(); err != nil {
		r.Log.Error("cannot stop pods before Windows shuts down", "error", err)
		return err
	}
	shutdown.StopPods(context.WithoutCancel(ctx), r.Machine)
	return nil
}

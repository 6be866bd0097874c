package resident

import (
	"context"
	"time"

	"github.com/casement-project/casement/agent/internal/state"
)

// planCheck is how often a host with images looks for a new plan between two passes.
const planCheck = time.Second

// followImages waits for a plan to be applied, since only then does the kubelet run with the settings that guard its images.
func (r *resident) followImages(ctx context.Context) {
	switch plan := r.State.Active(); {
	case r.State == nil:
	case plan == nil || r.CheckNotCloned() != nil || r.RepairPaused():
		r.puller.Stop()
	case r.State.Applied:
		r.puller.Follow(ctx, plan)
	}
}

// wakeForNewImages spares a node that waits for a corrected image the rest of the drift interval.
func (r *resident) wakeForNewImages(resting context.Context, wake func()) {
	if r.State.Active().GetLive().GetImages() == nil {
		return
	}
	before, err := r.Files.Stat(state.Path)
	if err != nil {
		return
	}
	go func() {
		for {
			select {
			case <-resting.Done():
				return
			case <-time.After(planCheck):
			}
			if now, err := r.Files.Stat(state.Path); err == nil && (now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())) {
				wake()
			}
		}
	}()
}

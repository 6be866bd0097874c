package jobs

import (
	"errors"
	"testing"
	"time"
)

func TestAnOutageShowsOnceItHasLastedAndUntilWorkersCanBeBack(t *testing.T) {
	var health NATSHealth
	for _, step := range []struct {
		second      int64
		down, shown bool
	}{
		{0, true, false}, {4, true, false}, {5, false, false},
		{6, true, false}, {11, true, true}, {12, false, true}, {15, false, true}, {16, false, false},
	} {
		if now := time.Unix(step.second, 0); step.down {
			health.queueFailed(errors.New("down"), now)
		} else {
			health.queueFilled(now)
		}
		if shown := health.Fault().Found(); shown != step.shown {
			t.Errorf("at second %d the fault shows: %t", step.second, shown)
		}
	}
}

package local

import (
	"context"
	"time"
)

// Step is one part of a procedure. It does nothing if its work is done already.
type Step func(context.Context) error

// RunSteps stops at the first step that fails.
func RunSteps(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Poll calls done, at first often, until it says yes or fails, or ctx ends.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for delay := 5 * time.Millisecond; ; delay = min(delay+delay/4, 50*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
		}
	}
}

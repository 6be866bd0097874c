package cache

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Signal wakes one loop, however many changes come while it is busy.
type Signal chan struct{}

// NewSignal returns a signal that has no notification pending.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns when the signal is notified or limit has passed, and reports false once ctx has ended.
func (s Signal) Wait(ctx context.Context, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Notifying returns an Options.Changed that notifies the signal.
func Notifying[T Object](s Signal) func(before, after T) { return func(T, T) { s.Notify() } }

// AwaitSync returns once every cache has its first list.
func AwaitSync(ctx context.Context, synced ...func() bool) error {
	for _, done := range synced {
		err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return done(), nil })
		if err != nil {
			return err
		}
	}
	return nil
}

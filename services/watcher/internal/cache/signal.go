package cache

import (
	"context"
	"time"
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

package testpod

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	maxInFlight    = 16
	requestTimeout = 30 * time.Second
	maxBackoff     = 15 * time.Second
)

// requests makes API calls in the background, so that a slow admission webhook holds up no decision.
// A call is made again, after a pause, for as long as it is asked for.
type requests struct {
	changed func()
	slots   chan struct{}

	mu    sync.Mutex
	byKey map[string]*request
}

type request struct {
	running, answered bool
	err               error
	failures          int
	next              time.Time
}

// call is one wanted API call. It is made again after repeat if it succeeded and is still wanted.
type call struct {
	do     func(context.Context) error
	repeat time.Duration
}

func newRequests(changed func()) *requests {
	return &requests{changed: changed, slots: make(chan struct{}, maxInFlight), byKey: map[string]*request{}}
}

// want starts the calls that are due, forgets all others' answers, and returns when the next is due: zero for never.
func (r *requests) want(ctx context.Context, calls map[string]call, now time.Time) (wake time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byKey, func(key string, _ *request) bool { return calls[key].do == nil })
	for key, c := range calls {
		if r.byKey[key] == nil {
			r.byKey[key] = new(request)
		}
		switch state := r.byKey[key]; {
		case state.running:
		case now.Before(state.next):
			wake = earlier(wake, state.next)
		default:
			state.running = true
			go r.run(ctx, c, state)
		}
	}
	return wake
}

func (r *requests) run(ctx context.Context, c call, state *request) {
	r.slots <- struct{}{}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	err := c.do(ctx)
	cancel()
	<-r.slots

	defer r.changed()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		*state = request{answered: true, next: time.Now().Add(c.repeat)}
		return
	}
	pause := min(250*time.Millisecond<<min(state.failures, 8), maxBackoff)
	*state = request{answered: true, err: err, failures: state.failures + 1, next: time.Now().Add(pause)}
}

// answer returns how the last call with this key ended.
func (r *requests) answer(key string) (answered bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if state := r.byKey[key]; state != nil {
		return state.answered, state.err
	}
	return false, nil
}

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

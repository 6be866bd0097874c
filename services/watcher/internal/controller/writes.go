package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/casement-project/casement/internal/text"
)

const (
	writeTimeout = 15 * time.Second
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// refusalPatience outlasts the refusals of an API server that has just started.
	refusalPatience = 5 * time.Second
)

// write is one change to the API server.
type write = func(context.Context) error

// failure is the last of a run of failures for one key.
type failure struct {
	err     error
	retryAt time.Time
	// refusedSince is when a run of refusals began, and zero after any other error.
	refusedSince time.Time
}

// refused reports whether the failure is one to show: a policy or a webhook has been saying no for some time.
func (f failure) refused(now time.Time) bool {
	return !f.refusedSince.IsZero() && now.Sub(f.refusedSince) >= refusalPatience
}

// writes holds the writes that are wanted, and every key's back-off. The zero value is ready for use.
type writes struct {
	mu sync.Mutex
	// wanted is by the key that asked for them.
	wanted   map[Key]map[Key]write
	askedBy  map[Key]Key
	failures map[Key]failure
	backoff  workqueue.TypedRateLimiter[Key]
}

func (w *writes) lock() (unlock func()) {
	w.mu.Lock()
	if w.backoff == nil {
		w.wanted = map[Key]map[Key]write{}
		w.askedBy = map[Key]Key{}
		w.failures = map[Key]failure{}
		w.backoff = workqueue.NewTypedItemExponentialFailureRateLimiter[Key](firstBackoff, maxBackoff)
	}
	return w.mu.Unlock
}

// replace sets the writes that owner wants, and forgets its others.
func (w *writes) replace(owner Key, wanted map[Key]write) {
	defer w.lock()()
	for key := range w.wanted[owner] {
		if _, still := wanted[key]; !still {
			delete(w.askedBy, key)
			delete(w.failures, key)
			w.backoff.Forget(key)
		}
	}
	w.wanted[owner] = wanted
	for key := range wanted {
		w.askedBy[key] = owner
	}
}

// take returns nil if the write has been taken since it was last asked for.
func (w *writes) take(key Key) (owner Key, run write) {
	defer w.lock()()
	owner, wanted := w.askedBy[key]
	if wanted {
		run = w.wanted[owner][key]
		w.wanted[owner][key] = nil
	}
	return owner, run
}

func (w *writes) failure(key Key) failure {
	defer w.lock()()
	return w.failures[key]
}

// fault is the key's last error, unless that was a lost race.
func (w *writes) fault(key Key) error {
	if err := w.failure(key).err; !isLostRace(err) {
		return err
	}
	return nil
}

func (w *writes) faults() (count int) {
	defer w.lock()()
	for _, f := range w.failures {
		if !isLostRace(f.err) {
			count++
		}
	}
	return count
}

func (w *writes) forget(key Key) {
	defer w.lock()()
	delete(w.failures, key)
	w.backoff.Forget(key)
}

// forgetIfUnwanted is for a write that its owner may have dropped while it was under way.
func (w *writes) forgetIfUnwanted(key Key) {
	defer w.lock()()
	if _, wanted := w.askedBy[key]; !wanted {
		delete(w.failures, key)
		w.backoff.Forget(key)
	}
}

func (w *writes) fail(key Key, err error, now time.Time) (before, after failure) {
	defer w.lock()()
	before = w.failures[key]
	after = failure{err: err, retryAt: now.Add(w.backoff.When(key))}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		after.refusedSince = cmp.Or(before.refusedSince, now.Add(-writeTimeout))
	case isRefusal(err):
		after.refusedSince = cmp.Or(before.refusedSince, now)
	case isLostRace(err):
		after.refusedSince = before.refusedSince
		if !before.refusedSince.IsZero() {
			after.err = before.err
		}
	}
	w.failures[key] = after
	return before, after
}

// isLostRace is no fault: the winner's write brings new work.
func isLostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// isRefusal is false for an API server that is away.
func isRefusal(err error) bool {
	denied := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	webhookFailed := apierrors.IsInternalError(err) || apierrors.IsTimeout(err)
	return denied || webhookFailed
}

// want queues the writes that owner needs now, and drops those that it asked for before.
func (c *Controller) want(owner Key, wanted map[Key]write) {
	keys := make([]Key, 0, len(wanted))
	for key := range wanted {
		keys = append(keys, key)
	}
	c.writes.replace(owner, wanted)
	for _, key := range keys {
		c.Queue.Add(key)
	}
}

// runWrite does not repeat a write. Its owner looks again, and asks for what is needed then.
func (c *Controller) runWrite(ctx context.Context, key Key) {
	if retryAt := c.writes.failure(key).retryAt; c.Now().Before(retryAt) {
		c.wakeAt(key, retryAt)
		return
	}
	owner, run := c.writes.take(key)
	if run == nil {
		return
	}
	defer c.Queue.Add(owner)
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := run(limited); err != nil {
		c.failed(ctx, key, err)
		c.writes.forgetIfUnwanted(key)
		return
	}
	c.writes.forget(key)
}

// failed begins or lengthens the key's back-off, and logs a lasting fault once.
func (c *Controller) failed(ctx context.Context, key Key, err error) failure {
	before, after := c.writes.fail(key, err, c.Now())
	c.wakeAt(key, after.retryAt)
	if isNew := before.err == nil || before.err.Error() != err.Error(); isNew && !isLostRace(err) && ctx.Err() == nil {
		c.Log.Warn("a request failed and will be tried again", "kind", key.Kind, "name", key.Name, "error", text.Line(err.Error(), 2000))
	}
	return after
}

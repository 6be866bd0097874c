package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/casement-project/casement/api/v1alpha1"
)

const (
	// writers is how many objects are written at once. One that hangs holds its writer for writeTimeout.
	writers      = 64
	writeTimeout = 15 * time.Second

	firstWriteBackoff = 20 * time.Millisecond
	maxWriteBackoff   = 10 * time.Second
	// watchLag is how long the watch gets to show a write whose answer was lost.
	watchLag = 2 * time.Second
)

// write is all that one decision changes.
type write struct {
	// status is the host's status afterwards, if the write takes a slot or a name.
	status *v1alpha1.HostStatus
	run    func(context.Context) error
}

// failedWrite is the last of a run of failures for one key.
type failedWrite struct {
	err     error
	retryAt time.Time
	// refusedSince is when a run of refusals began, and zero after any other error.
	refusedSince time.Time
	// status is the write's, if it may have been stored after all. It stays reserved until retryAt.
	status *v1alpha1.HostStatus
}

// writer runs writes in the background, at most one for each key, so that a slow or refused one holds up no other.
// It does not retry: after a back-off the next round decides afresh.
type writer struct {
	queue   workqueue.TypedInterface[string]
	backoff workqueue.TypedRateLimiter[string]
	// done is called after each write.
	done func()

	mu      sync.Mutex
	pending map[string]write
	failed  map[string]failedWrite
}

func newWriter(done func()) *writer {
	return &writer{
		queue:   workqueue.NewTyped[string](),
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstWriteBackoff, maxWriteBackoff),
		done:    done,
		pending: map[string]write{},
		failed:  map[string]failedWrite{},
	}
}

// run returns when ctx has ended and no write is under way.
func (w *writer) run(ctx context.Context) {
	context.AfterFunc(ctx, w.queue.ShutDown)
	var workers sync.WaitGroup
	for range writers {
		workers.Go(func() {
			for key, stop := w.queue.Get(); !stop; key, stop = w.queue.Get() {
				w.runOne(ctx, key)
				w.queue.Done(key)
			}
		})
	}
	workers.Wait()
}

// add must not be called for a key that was pending in the caller's snapshot.
func (w *writer) add(key string, one write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending[key] = one
	w.queue.Add(key)
}

// forget ends a key's back-off, since nothing needs to be written any more.
func (w *writer) forget(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.failed, key)
	w.backoff.Forget(key)
}

// snapshot must be taken before the caches are read: a write that is not pending in it shows in them.
func (w *writer) snapshot() (pending map[string]write, failed map[string]failedWrite) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.pending), maps.Clone(w.failed)
}

func (w *writer) runOne(ctx context.Context, key string) {
	w.mu.Lock()
	one := w.pending[key]
	w.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	began := time.Now()
	err := one.run(ctx)

	defer w.done()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pending, key)
	if err == nil {
		return
	}
	failure := failedWrite{err: err, retryAt: time.Now().Add(w.backoff.When(key))}
	if isRefusal(err) {
		failure.refusedSince = cmp.Or(w.failed[key].refusedSince, began)
	}
	if _, ofNode := errors.AsType[nodeWriteError](err); one.status != nil && !ofNode && !apierrors.IsConflict(err) {
		failure.status = one.status
		failure.retryAt = failure.retryAt.Add(watchLag)
	}
	w.failed[key] = failure
}

// isRefusal is false for a lost race, and for an API server that is away.
func isRefusal(err error) bool {
	denied := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	webhookFailed := apierrors.IsInternalError(err) || apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded)
	return denied || webhookFailed
}

package payload

import (
	"context"
	"sync"
	"time"
)

// downloadLinger is how long a download goes on with no job waiting for it, so that a host's next job can take it over.
const downloadLinger = 15 * time.Second

// flights lets callers share a download, and cancels one that all of them have left.
type flights struct {
	life   context.Context
	linger time.Duration

	mu    sync.Mutex
	byKey map[string]*flight
}

type flight struct {
	cancel  context.CancelFunc
	waiting int
	// leftAt is when a caller last gave up.
	leftAt time.Time

	// done is closed once entry and err are set.
	done  chan struct{}
	entry string
	err   error
}

// join waits for the download with this key, and starts it if there is none.
func (f *flights) join(ctx context.Context, key string, download func(context.Context) (entry string, err error)) (string, error) {
	f.mu.Lock()
	one := f.byKey[key]
	if one == nil {
		one = f.start(key, download)
	}
	one.waiting++
	f.mu.Unlock()
	select {
	case <-one.done:
		return one.entry, one.err
	case <-ctx.Done():
		f.leave(key, one)
		return "", ctx.Err()
	}
}

func (f *flights) start(key string, download func(context.Context) (string, error)) *flight {
	ctx, cancel := context.WithCancel(f.life)
	one := &flight{cancel: cancel, done: make(chan struct{})}
	f.byKey[key] = one
	go func() {
		defer close(one.done)
		one.entry, one.err = download(ctx)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.end(key, one)
	}()
	return one
}

func (f *flights) leave(key string, one *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	one.waiting--
	one.leftAt = time.Now()
	time.AfterFunc(f.linger, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if one.waiting == 0 && time.Since(one.leftAt) >= f.linger {
			f.end(key, one)
		}
	})
}

func (f *flights) end(key string, one *flight) {
	one.cancel()
	if f.byKey[key] == one {
		delete(f.byKey, key)
	}
}

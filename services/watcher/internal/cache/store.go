package cache

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// Reader is the reading half of a Cache.
type Reader[T Object] interface {
	Get(name string) T
	All() map[string]T
}

// Store is a Cache as its users see it. Package cachetest has one that needs no API server.
type Store[T Object] interface {
	Reader[T]
	Create(ctx context.Context, object T) error
	Patch(ctx context.Context, before, after T) (T, error)
	UpdateStatus(ctx context.Context, before, after T) (T, error)
	Delete(ctx context.Context, object T) error
}

// RetryOnConflict repeats a write until the watch has brought the version that it lost to.
func RetryOnConflict(write func() error) error {
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 9}
	return retry.RetryOnConflict(backoff, write)
}

// Package cachetest has a cache.Store for tests that start no API server.
package cachetest

import (
	"context"
	"maps"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// Store keeps objects in memory, and gives each write a new resource version.
type Store[T cache.Object] struct {
	// Refuse, if set, may fail a write.
	Refuse func(T) error

	mu      sync.Mutex
	objects map[string]T
	writes  int
}

// New returns a store that holds these objects.
func New[T cache.Object](objects ...T) *Store[T] {
	s := &Store[T]{objects: map[string]T{}}
	for _, object := range objects {
		s.objects[object.GetName()] = object
	}
	return s
}

// Get returns nil for a missing object.
func (s *Store[T]) Get(name string) T { return s.All()[name] }

// All returns every object by name.
func (s *Store[T]) All() map[string]T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.objects)
}

// Writes counts those that succeeded.
func (s *Store[T]) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// Create gives the object a UID, and stores it.
func (s *Store[T]) Create(_ context.Context, object T) error {
	object.SetUID(types.UID("uid-of-" + object.GetName()))
	return s.write(object, func() { s.objects[object.GetName()] = object })
}

// Patch stores after.
func (s *Store[T]) Patch(_ context.Context, _, after T) (T, error) {
	after = after.DeepCopyObject().(T)
	return after, s.write(after, func() { s.objects[after.GetName()] = after })
}

// UpdateStatus stores after.
func (s *Store[T]) UpdateStatus(ctx context.Context, before, after T) (T, error) {
	return s.Patch(ctx, before, after)
}

// Delete drops the object.
func (s *Store[T]) Delete(_ context.Context, object T) error {
	return s.write(object, func() { delete(s.objects, object.GetName()) })
}

func (s *Store[T]) write(object T, change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Refuse != nil {
		if err := s.Refuse(object); err != nil {
			return err
		}
	}
	s.writes++
	object.SetResourceVersion(strconv.Itoa(s.writes))
	change()
	return nil
}

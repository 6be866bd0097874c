package cache

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Every write is conditional on the version that was read, and shows in the cache when it returns.

// Create creates the object.
func (m *Cache[T]) Create(ctx context.Context, object T) error {
	var none T
	return m.record(none, object, m.client.Create(ctx, object))
}

// Patch sends the difference between the two, leaving alone whatever was trimmed. It returns the new object.
func (m *Cache[T]) Patch(ctx context.Context, before, after T) (T, error) {
	after = after.DeepCopyObject().(T) // The answer is decoded into it, and it may share parts with before.
	err := m.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	return after, m.record(before, after, err)
}

// UpdateStatus replaces the status with after's. It returns the new object.
func (m *Cache[T]) UpdateStatus(ctx context.Context, before, after T) (T, error) {
	after = after.DeepCopyObject().(T)
	return after, m.record(before, after, m.client.Status().Update(ctx, after))
}

// Delete deletes this very object, and only if it has not changed.
func (m *Cache[T]) Delete(ctx context.Context, object T) error {
	var none T
	same := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return m.record(object, none, client.IgnoreNotFound(m.client.Delete(ctx, object.DeepCopyObject().(T), same)))
}

func (m *Cache[T]) record(before, after T, err error) error {
	if err == nil {
		m.wrote(before, after)
	}
	return err
}

package cache

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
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
	if Undecodable(before) != "" {
		return m.patchUndecodable(before, after, func(o client.Object, p client.Patch) error { return m.client.Patch(ctx, o, p) })
	}
	after = after.DeepCopyObject().(T) // The answer is decoded into it, and it may share parts with before.
	err := m.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	return after, m.record(before, after, err)
}

// UpdateStatus replaces the status with after's. It returns the new object.
func (m *Cache[T]) UpdateStatus(ctx context.Context, before, after T) (T, error) {
	if Undecodable(before) != "" {
		return m.patchUndecodable(before, after, func(o client.Object, p client.Patch) error { return m.client.Status().Patch(ctx, o, p) })
	}
	after = after.DeepCopyObject().(T)
	return after, m.record(before, after, m.client.Status().Update(ctx, after))
}

// patchUndecodable sends only the difference, which keeps the fields that the cached copy lacks.
func (m *Cache[T]) patchUndecodable(before, after T, send func(client.Object, client.Patch) error) (T, error) {
	gvk, err := m.client.GroupVersionKindFor(before)
	if err != nil {
		return before, err
	}
	data, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return before, err
	}
	answer := new(unstructured.Unstructured)
	answer.SetGroupVersionKind(gvk)
	answer.SetNamespace(before.GetNamespace())
	answer.SetName(before.GetName())
	if err := send(answer, client.RawPatch(types.MergePatchType, data)); err != nil {
		return before, err
	}
	after = decode(answer, m.example)
	m.wrote(before, after)
	return after, nil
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

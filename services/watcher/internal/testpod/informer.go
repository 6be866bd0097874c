package testpod

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// informer is a typed, watched copy of some objects. They are shared and must not be changed.
type informer[T client.Object] struct{ cache.SharedIndexInformer }

type informerOptions[T client.Object] struct {
	namespace, labels, fields string
	indexers                  cache.Indexers
	// trim drops what is never read.
	trim func(T)
	// matters, if set, picks the objects whose changes are reported.
	matters func(T) bool
}

func startInformer[T client.Object](ctx context.Context, m *Manager, example T, list client.ObjectList, o informerOptions[T]) informer[T] {
	narrow := func(raw metav1.ListOptions) *client.ListOptions {
		raw.LabelSelector = o.labels
		raw.FieldSelector = o.fields
		return &client.ListOptions{Namespace: o.namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
	}
	shared := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			into := list.DeepCopyObject().(client.ObjectList)
			return into, m.client.List(ctx, into, narrow(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return m.client.Watch(ctx, list.DeepCopyObject().(client.ObjectList), narrow(raw))
		},
	}, example, 0, o.indexers)
	changed := func(item any) {
		if object, ok := item.(T); !ok || o.matters == nil || o.matters(object) {
			m.changed()
		}
	}
	// Both calls fail only on an informer that has been started.
	_ = shared.SetTransform(func(item any) (any, error) {
		if object, ok := item.(T); ok {
			object.SetManagedFields(nil)
			if o.trim != nil {
				o.trim(object)
			}
		}
		return item, nil
	})
	_, _ = shared.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, after any) { changed(after) }, DeleteFunc: changed,
	})
	go shared.RunWithContext(ctx)
	go func() {
		// An empty list has no event to say that it is there.
		if cache.WaitFor(ctx, "", shared.HasSyncedChecker()) {
			m.changed()
		}
	}()
	return informer[T]{shared}
}

func (i informer[T]) all() []T { return typed[T](i.GetStore().List()) }

func (i informer[T]) get(namespace, name string) (object T, found bool) {
	item, _, _ := i.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // A store in memory has no errors.
	object, found = item.(T)
	return object, found
}

func (i informer[T]) byIndex(index, value string) []T {
	items, _ := i.GetIndexer().ByIndex(index, value) // It fails only for an unknown index.
	return typed[T](items)
}

func typed[T client.Object](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}

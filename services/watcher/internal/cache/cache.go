// Package cache keeps a watched copy of one kind of object that shows the watcher's own writes at once.
package cache

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is a pointer to an API type.
type Object interface {
	comparable
	client.Object
}

// Options narrow and shape a cache. All are optional.
type Options[T Object] struct {
	Namespace string
	Name      string
	// Trim drops what the watcher never reads, to save memory.
	Trim func(T)
	// Changed is called for each change; before or after is nil when the object comes or goes.
	Changed func(before, after T)
}

// overlayLife bounds how long a write stands in for an object that the watch never brings.
const overlayLife = 30 * time.Second

// Cache holds objects by name. They are shared: copy one before changing it.
type Cache[T Object] struct {
	client   client.Client
	informer toolscache.SharedIndexInformer
	options  Options[T]

	mu      sync.Mutex
	written map[string]write[T]
}

// write stands in for the watched object while that is still one of the versions it replaced.
// Versions are compared for equality only, since a restored etcd hands out old numbers again.
type write[T Object] struct {
	object   T
	replaced []string
	expires  time.Time
}

// Start watches until ctx ends. example and list are empty values of the object's and its list's types.
func Start[T Object](ctx context.Context, c client.WithWatch, example T, list client.ObjectList, o Options[T]) *Cache[T] {
	narrow := func(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
		if o.Name != "" {
			raw.FieldSelector = "metadata.name=" + o.Name
		}
		options := &client.ListOptions{Namespace: o.Namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
		return list.DeepCopyObject().(client.ObjectList), options
	}
	m := &Cache[T]{client: c, options: o, written: map[string]write[T]{}}
	m.informer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			into, options := narrow(raw)
			return into, c.List(ctx, into, options)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			into, options := narrow(raw)
			return c.Watch(ctx, into, options)
		},
	}, example, 0, nil)
	// Both calls fail only on an informer that has been started.
	_ = m.informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(T); ok {
			m.trim(object)
		}
		return item, nil
	})
	_, _ = m.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { m.changed(nil, after) },
		UpdateFunc: m.changed,
		DeleteFunc: func(before any) { m.changed(before, nil) },
	})
	go m.informer.RunWithContext(ctx)
	return m
}

// Synced reports whether the first list has arrived.
func (m *Cache[T]) Synced() bool { return m.informer.HasSynced() }

// Get returns nil for a missing object.
func (m *Cache[T]) Get(name string) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current(name)
}

// All returns every object by name.
func (m *Cache[T]) All() map[string]T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.informer.GetStore().List()
	all := make(map[string]T, len(items))
	for _, item := range items {
		all[item.(T).GetName()] = item.(T)
	}
	var none T
	for name := range m.written {
		if all[name] = m.current(name); all[name] == none {
			delete(all, name)
		}
	}
	return all
}

// wrote records a write that was conditional on before's version. before is nil for a creation, after for a deletion.
func (m *Cache[T]) wrote(before, after T) {
	var none T
	named := before
	if after != none {
		named = after
		m.trim(after)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.written[named.GetName()]
	m.written[named.GetName()] = write[T]{
		object:   after,
		replaced: append(w.replaced, versionOf(before)),
		expires:  time.Now().Add(overlayLife),
	}
}

func (m *Cache[T]) current(name string) T {
	item, _, _ := m.informer.GetStore().GetByKey(toolscache.NewObjectName(m.options.Namespace, name).String())
	watched, _ := item.(T)
	if w, ok := m.written[name]; ok && slices.Contains(w.replaced, versionOf(watched)) && time.Now().Before(w.expires) {
		return w.object
	}
	delete(m.written, name)
	return watched
}

func (m *Cache[T]) trim(object T) {
	object.SetManagedFields(nil)
	if m.options.Trim != nil {
		m.options.Trim(object)
	}
}

func (m *Cache[T]) changed(beforeItem, afterItem any) {
	if gone, ok := beforeItem.(toolscache.DeletedFinalStateUnknown); ok {
		beforeItem = gone.Obj
	}
	before, _ := beforeItem.(T)
	after, exists := afterItem.(T)
	if exists {
		m.Get(after.GetName()) // Drops a write that the watch has caught up with.
	}
	if m.options.Changed != nil {
		m.options.Changed(before, after)
	}
}

func versionOf[T Object](object T) string {
	var none T
	if object == none {
		return ""
	}
	return object.GetResourceVersion()
}

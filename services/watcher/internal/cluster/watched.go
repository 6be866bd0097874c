package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch names objects that a flavour reads. An empty Namespace or Name stands for all.
type Watch struct {
	// Kind is an empty object of the kind.
	Kind      client.Object
	Namespace string
	Name      string
	// SpecOnly leaves a change of status to the next periodic reading.
	SpecOnly bool
}

// watchedClient reads what it watches from memory, and the rest from the API server.
// It decodes each object by itself, so that one which does not fit its Go type spoils no list.
type watchedClient struct {
	client.WithWatch
	informers []informer
	// skipped says which objects were left out of lists, and why.
	skipped []string
}

type informer struct {
	toolscache.SharedIndexInformer
	Watch
	gvk schema.GroupVersionKind
}

// watch calls changed for each change to the objects, until ctx ends.
func (c *watchedClient) watch(ctx context.Context, w Watch, changed func()) error {
	gvk, err := c.GroupVersionKindFor(w.Kind)
	if err != nil {
		return err
	}
	narrow := func(raw metav1.ListOptions) *client.ListOptions {
		if w.Name != "" {
			raw.FieldSelector = "metadata.name=" + w.Name
		}
		return &client.ListOptions{Namespace: w.Namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
	}
	shared := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list := newList(gvk)
			return list, c.WithWatch.List(ctx, list, narrow(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, newList(gvk), narrow(raw))
		},
	}, newObject(gvk), 0, nil)
	_, err = shared.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		DeleteFunc: func(any) { changed() },
		UpdateFunc: func(before, after any) {
			if !w.SpecOnly || before.(client.Object).GetGeneration() != after.(client.Object).GetGeneration() {
				changed()
			}
		},
	})
	if err != nil {
		return err
	}
	go shared.RunWithContext(ctx)
	c.informers = append(c.informers, informer{shared, w, gvk})
	return nil
}

// storeFor returns nil unless a watch has brought all objects of this namespace and name.
func (c *watchedClient) storeFor(gvk schema.GroupVersionKind, namespace, name string) toolscache.Store {
	for _, i := range c.informers {
		if i.gvk == gvk && cmp.Or(i.Namespace, namespace) == namespace && cmp.Or(i.Name, name) == name && i.HasSynced() {
			return i.GetStore()
		}
	}
	return nil
}

// Get implements client.Reader.
func (c *watchedClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	gvk, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	store := c.storeFor(gvk, key.Namespace, key.Name)
	if store == nil {
		return c.WithWatch.Get(ctx, key, into, options...)
	}
	item, found, _ := store.GetByKey(toolscache.NewObjectName(key.Namespace, key.Name).String())
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	}
	return decode(item.(*unstructured.Unstructured), into)
}

// List implements client.Reader.
func (c *watchedClient) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if _, untyped := into.(*unstructured.UnstructuredList); untyped {
		return c.WithWatch.List(ctx, into, options...)
	}
	gvk, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	items, err := c.items(ctx, gvk, new(client.ListOptions).ApplyOptions(options))
	if err != nil {
		return err
	}
	var decoded []runtime.Object
	for _, item := range items {
		object, err := c.Scheme().New(gvk)
		if err != nil {
			return err
		}
		if err := decode(&item, object); err != nil {
			c.skipped = append(c.skipped, fmt.Sprintf("%s %s is left out: %v", gvk.Kind, toolscache.MetaObjectToName(&item), err))
			continue
		}
		decoded = append(decoded, object)
	}
	return meta.SetList(into, decoded)
}

// items are in the API server's order, so that a reading does not depend on where it came from.
func (c *watchedClient) items(
	ctx context.Context, gvk schema.GroupVersionKind, o *client.ListOptions,
) ([]unstructured.Unstructured, error) {
	name, plain := "", o.LabelSelector == nil
	if o.FieldSelector != nil {
		name, _ = o.FieldSelector.RequiresExactMatch("metadata.name")
		plain = plain && name != "" && len(o.FieldSelector.Requirements()) == 1
	}
	store := c.storeFor(gvk, o.Namespace, name)
	if store == nil || !plain {
		list := newList(gvk)
		err := c.WithWatch.List(ctx, list, o)
		return list.Items, err
	}
	var items []unstructured.Unstructured
	for _, stored := range store.List() {
		item := stored.(*unstructured.Unstructured)
		if cmp.Or(o.Namespace, item.GetNamespace()) == item.GetNamespace() && cmp.Or(name, item.GetName()) == item.GetName() {
			items = append(items, *item)
		}
	}
	slices.SortFunc(items, func(a, b unstructured.Unstructured) int {
		return strings.Compare(toolscache.MetaObjectToName(&a).String(), toolscache.MetaObjectToName(&b).String())
	})
	return items, nil
}

// decode goes through JSON, since the unstructured converter lets a number overflow.
func decode(from *unstructured.Unstructured, into runtime.Object) error {
	data, err := from.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func newObject(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	object.SetGroupVersionKind(gvk)
	return object
}

func newList(gvk schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return list
}

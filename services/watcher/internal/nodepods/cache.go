// Package nodepods watches the pods of the few nodes that are being worked on, and tells which of them a drain would evict.
package nodepods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache has one informer for each watched node, since one for all of a cluster's pods would cost far more memory.
// It is not safe for concurrent use.
type Cache struct {
	client  client.WithWatch
	changed func()
	nodes   map[string]nodeInformer
}

type nodeInformer struct {
	cache.SharedIndexInformer
	stop context.CancelFunc
}

// NewCache returns a cache that calls changed whenever List may give another answer.
func NewCache(c client.WithWatch, changed func()) *Cache {
	return &Cache{client: c, changed: changed, nodes: map[string]nodeInformer{}}
}

// Watch sets which nodes are watched, until ctx ends.
func (c *Cache) Watch(ctx context.Context, nodes map[string]bool) {
	for node, informer := range c.nodes {
		if !nodes[node] {
			informer.stop()
			delete(c.nodes, node)
		}
	}
	for node := range nodes {
		if _, watched := c.nodes[node]; !watched {
			c.nodes[node] = c.start(ctx, node)
		}
	}
}

// List returns a node's pods, which must not be changed. known is false until the first list has arrived.
func (c *Cache) List(node string) (pods []*corev1.Pod, known bool) {
	informer, watched := c.nodes[node]
	if !watched || !informer.HasSynced() {
		return nil, false
	}
	for _, item := range informer.GetStore().List() {
		pods = append(pods, item.(*corev1.Pod))
	}
	return pods, true
}

func (c *Cache) start(ctx context.Context, node string) nodeInformer {
	onNode := func(raw metav1.ListOptions) *client.ListOptions {
		raw.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", node).String()
		return &client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
	}
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			pods := new(corev1.PodList)
			return pods, c.client.List(ctx, pods, onNode(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return c.client.Watch(ctx, new(corev1.PodList), onNode(raw))
		},
	}, new(corev1.Pod), 0, nil)
	// This fails only on an informer that has been stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { c.changed() },
		UpdateFunc: func(any, any) { c.changed() },
		DeleteFunc: func(any) { c.changed() },
	})

	ctx, stop := context.WithCancel(ctx)
	go informer.RunWithContext(ctx)
	go func() {
		// A node with no pods has no event to say that its list is there.
		if cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
			c.changed()
		}
	}()
	return nodeInformer{informer, stop}
}

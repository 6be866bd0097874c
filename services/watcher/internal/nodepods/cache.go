// Package nodepods watches the pods of the few nodes that are being worked on, and tells which of them a drain would evict.
package nodepods

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache has one informer for each watched host, since one for all of a cluster's pods would cost far more memory.
type Cache struct {
	// ctx ends every watch.
	ctx     context.Context
	client  client.WithWatch
	changed func(host string)

	mu    sync.Mutex
	hosts map[string]nodeInformer
}

type nodeInformer struct {
	cache.SharedIndexInformer
	node string
	stop context.CancelFunc
}

// NewCache returns a cache that lasts until ctx ends, and calls changed whenever List may give another answer.
func NewCache(ctx context.Context, c client.WithWatch, changed func(host string)) *Cache {
	return &Cache{ctx: ctx, client: c, changed: changed, hosts: map[string]nodeInformer{}}
}

// Watch sets the node whose pods are watched for a host. An empty name ends the watch.
func (c *Cache) Watch(host, node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	informer, watched := c.hosts[host]
	if informer.node == node {
		return
	}
	if watched {
		informer.stop()
		delete(c.hosts, host)
	}
	if node != "" {
		c.hosts[host] = c.start(host, node)
	}
}

// List returns the pods of a host's node, which must not be changed. known is false until the first list has arrived.
func (c *Cache) List(host string) (pods []*corev1.Pod, known bool) {
	c.mu.Lock()
	informer, watched := c.hosts[host]
	c.mu.Unlock()
	if !watched || !informer.HasSynced() {
		return nil, false
	}
	for _, item := range informer.GetStore().List() {
		pods = append(pods, item.(*corev1.Pod))
	}
	return pods, true
}

func (c *Cache) start(host, node string) nodeInformer {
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
		AddFunc:    func(any) { c.changed(host) },
		UpdateFunc: func(any, any) { c.changed(host) },
		DeleteFunc: func(any) { c.changed(host) },
	})

	ctx, stop := context.WithCancel(c.ctx)
	go informer.RunWithContext(ctx)
	go func() {
		// A node with no pods has no event to say that its list is there.
		if cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
			c.changed(host)
		}
	}()
	return nodeInformer{informer, node, stop}
}

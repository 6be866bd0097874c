//go:build upgrade

package upgrade

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/casement-project/casement/lab/labtest"
)

// cordonCounter counts how often each Node has been cordoned.
type cordonCounter struct {
	mu     sync.Mutex
	counts map[string]int
}

func watchCordons(e *labtest.Env) *cordonCounter {
	c := &cordonCounter{counts: map[string]int{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(e.Cluster.Client.CoreV1().RESTClient(), "nodes", "", fields.Everything()),
		ObjectType:    &corev1.Node{},
		Handler: cache.ResourceEventHandlerFuncs{
			UpdateFunc: func(before, after any) { c.observe(before.(*corev1.Node), after.(*corev1.Node)) },
		},
	})
	go informer.RunWithContext(e.Ctx)
	return c
}

func (c *cordonCounter) observe(before, after *corev1.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if after.Spec.Unschedulable && !before.Spec.Unschedulable {
		c.counts[after.Name]++
	}
}

func (c *cordonCounter) count(node string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[node]
}

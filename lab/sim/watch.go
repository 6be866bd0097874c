package sim

import (
	"context"
	"log/slog"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/casement-project/casement/agent/simhost"
)

// watchAll keeps a cache of every object of a kind until ctx ends, and signals each change. It returns once the cache
// is full, or ctx ends. Meanwhile the process's log says what stands in the way.
func watchAll[T runtime.Object](
	ctx context.Context, p *simhost.Process, client cache.Getter, plural string, kind T, changed chan<- struct{},
) (list func() []T) {
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	objects, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, plural, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, now any) { signal(now) }},
	})
	go informer.RunWithContext(klog.NewContext(ctx, logr.FromSlogHandler(slog.NewTextHandler(p.Output, nil))))
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return func() (all []T) {
		for _, object := range objects.List() {
			all = append(all, object.(T))
		}
		return all
	}
}

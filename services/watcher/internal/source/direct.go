package source

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// Direct looks after WindowsHosts that people create themselves. Only these have a finalizer:
// deleting one that came from an entry loses nothing, since the entry makes it again.
type Direct struct {
	// Client reads with no cache.
	Client client.Client
	Hosts  *cache.Cache[*v1alpha1.WindowsHost]

	// confirmed holds hosts that were deleted one by one, not along with their CRD.
	confirmed map[types.UID]bool
}

// Sync returns the hosts that may be acted on. After an error they still may, and Sync should be called again soon.
func (d *Direct) Sync(ctx context.Context) (map[string]*v1alpha1.WindowsHost, error) {
	hosts := d.Hosts.All()
	confirmed := map[types.UID]bool{}
	var errs []error
	for name, h := range hosts {
		_, sourced := h.Labels[v1alpha1.LabelSource]
		held := controllerutil.ContainsFinalizer(h, v1alpha1.Finalizer)
		var err error
		switch {
		case h.DeletionTimestamp == nil && held != sourced:
		case h.DeletionTimestamp == nil:
			hosts[name], err = d.setFinalizer(ctx, h, !sourced)
		case !held:
			delete(hosts, name)
		case d.confirmed[h.UID]:
			confirmed[h.UID] = true
		default:
			var uninstalling bool
			if uninstalling, err = d.uninstalling(ctx); err == nil && (uninstalling || sourced) {
				_, err = d.setFinalizer(ctx, h, false)
				delete(hosts, name)
			} else if err == nil {
				confirmed[h.UID] = true
			}
		}
		if err != nil {
			delete(hosts, name)
			errs = append(errs, fmt.Errorf("WindowsHost %s: %w", name, err))
		}
	}
	d.confirmed = confirmed
	return hosts, errors.Join(errs...)
}

// Release ends a WindowsHost whose node is gone or handed over.
func (d *Direct) Release(ctx context.Context, h *v1alpha1.WindowsHost) error {
	if h.DeletionTimestamp == nil {
		return d.Hosts.Delete(ctx, h)
	}
	_, err := d.setFinalizer(ctx, h, false)
	return client.IgnoreNotFound(err)
}

func (d *Direct) setFinalizer(ctx context.Context, h *v1alpha1.WindowsHost, on bool) (*v1alpha1.WindowsHost, error) {
	after := h.DeepCopy()
	if on {
		controllerutil.AddFinalizer(after, v1alpha1.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(after, v1alpha1.Finalizer)
	}
	return d.Hosts.Patch(ctx, h, after)
}

func (d *Direct) uninstalling(ctx context.Context) (bool, error) {
	crd := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if err := d.Client.Get(ctx, client.ObjectKey{Name: "windowshosts." + v1alpha1.GroupVersion.Group}, &crd); err != nil {
		return false, fmt.Errorf("confirm its deletion: %w", err)
	}
	return crd.DeletionTimestamp != nil, nil
}

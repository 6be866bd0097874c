// Package direct is the source for WindowsHosts that are created by hand or by another controller.
// Only these have a finalizer: deleting one that came from an entry loses nothing, since the entry makes it again.
package direct

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// Source keeps every host's finalizer right, and tells a host's deletion from that of its CRD.
type Source struct {
	// Client reads with no cache.
	Client client.Reader
	Hosts  source.Hosts

	// confirmed holds hosts that were deleted one by one, not along with their CRD.
	confirmed map[types.UID]bool
}

// Sync implements source.Source.
func (s *Source) Sync(ctx context.Context, _ time.Time) (source.Report, error) {
	var changes []source.Change
	var deleted []*v1alpha1.WindowsHost
	for _, h := range s.Hosts.All() {
		held := controllerutil.ContainsFinalizer(h, v1alpha1.Finalizer)
		switch {
		case h.DeletionTimestamp != nil && held:
			deleted = append(deleted, h)
		case h.DeletionTimestamp == nil && held != isDirect(h):
			changes = append(changes, setFinalizer(h, isDirect(h)))
		}
	}
	released, err := s.confirm(ctx, deleted)
	return source.Report{Changes: append(changes, released...), Deleted: s.confirmed, Unsettled: err != nil}, err
}

// LacksFinalizer reports whether the host could be deleted with its node left behind. Nothing is done to it until it has one.
func LacksFinalizer(h *v1alpha1.WindowsHost) bool {
	return isDirect(h) && !controllerutil.ContainsFinalizer(h, v1alpha1.Finalizer)
}

// confirm notes the deleted hosts whose nodes are to be removed. It returns the changes that let the others go.
func (s *Source) confirm(ctx context.Context, deleted []*v1alpha1.WindowsHost) (released []source.Change, err error) {
	// One read will do, since it comes after every deletion that was seen.
	uninstalling := sync.OnceValues(func() (bool, error) { return s.uninstalling(ctx) })
	confirmed := map[types.UID]bool{}
	for _, h := range deleted {
		if !s.confirmed[h.UID] {
			var withCRD bool
			if withCRD, err = uninstalling(); err != nil {
				continue
			}
			if withCRD || !isDirect(h) {
				released = append(released, setFinalizer(h, false))
				continue
			}
		}
		confirmed[h.UID] = true
	}
	s.confirmed = confirmed
	return released, err
}

func (s *Source) uninstalling(ctx context.Context) (bool, error) {
	crd := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if err := s.Client.Get(ctx, client.ObjectKey{Name: "windowshosts." + v1alpha1.GroupVersion.Group}, &crd); err != nil {
		return false, fmt.Errorf("confirm the deletion of a WindowsHost: %w", err)
	}
	return crd.DeletionTimestamp != nil, nil
}

// Finalize ends a WindowsHost of any source, once its node is gone or handed over.
func Finalize(ctx context.Context, hosts cache.Store[*v1alpha1.WindowsHost], h *v1alpha1.WindowsHost) error {
	if h.DeletionTimestamp == nil {
		return hosts.Delete(ctx, h)
	}
	_, err := hosts.Patch(ctx, h, setFinalizer(h, false).After)
	return client.IgnoreNotFound(err)
}

func isDirect(h *v1alpha1.WindowsHost) bool {
	return !metav1.HasLabel(h.ObjectMeta, v1alpha1.LabelSource)
}

func setFinalizer(h *v1alpha1.WindowsHost, on bool) source.Change {
	after := h.DeepCopy()
	if on {
		controllerutil.AddFinalizer(after, v1alpha1.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(after, v1alpha1.Finalizer)
	}
	return source.Change{Before: h, After: after}
}

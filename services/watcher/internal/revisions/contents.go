package revisions

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// The contents of a revision's files are in a Secret of their own, so that a rollback has them after their source has changed.
const (
	// labelFilesOf holds the pool's name.
	labelFilesOf = "casement.dev/files-of"
	contentsType = "casement.dev/files"
)

// contentSecrets returns a pool's, by name.
func contentSecrets(pool string, secrets map[string]*corev1.Secret) (own []*corev1.Secret) {
	for _, s := range secrets {
		if s.Type == contentsType && s.Labels[labelFilesOf] == pool {
			own = append(own, s)
		}
	}
	slices.SortFunc(own, func(a, b *corev1.Secret) int { return strings.Compare(a.Name, b.Name) })
	return own
}

// withContents completes the revisions whose contents are stored.
func (s stored) withContents(pool string, secrets map[string]*corev1.Secret) stored {
	if !slices.ContainsFunc(s.catalog.Revisions, (*plan.Revision).LacksContents) {
		return s
	}
	s.catalog.Revisions = slices.Clone(s.catalog.Revisions)
	for i, r := range s.catalog.Revisions {
		if secret := secrets[pools.ContentsSecret(pool, r.Name)]; secret != nil {
			s.catalog.Revisions[i] = r.WithContents(secret.Data)
		}
	}
	return s
}

// withContentsOf keeps what an earlier reading had, so that contents that were deleted by mistake are written again.
func (s stored) withContentsOf(earlier pools.Catalog) stored {
	for i, r := range s.catalog.Revisions {
		if known := earlier.Find(r.Name); known != nil {
			s.catalog.Revisions[i] = r.WithContents(known.Contents)
		}
	}
	return s
}

// storeContents returns the writes that give each revision of a catalog its Secret.
func (st *Store) storeContents(pool string, catalog pools.Catalog, secrets map[string]*corev1.Secret) (writes []Write) {
	for _, r := range catalog.Revisions {
		name := pools.ContentsSecret(pool, r.Name)
		before := secrets[name]
		if r.Contents == nil || before != nil && maps.EqualFunc(before.Data, r.Contents, bytes.Equal) {
			continue
		}
		if before != nil {
			writes = append(writes, st.deleting(before))
		}
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: st.Namespace, Name: name, Labels: map[string]string{labelFilesOf: pool}},
			Type:       contentsType,
			Immutable:  new(true),
			Data:       r.Contents,
		}
		writes = append(writes, func(ctx context.Context) error { return st.Secrets.Create(ctx, secret.DeepCopy()) })
	}
	return writes
}

// dropContents deletes those of revisions that have left the catalog. One that a host runs stays, for a catalog that may yet be restored.
func (st *Store) dropContents(pool string, catalog pools.Catalog, inUse map[string]bool, secrets map[string]*corev1.Secret) []Write {
	keep := map[string]bool{}
	for _, r := range catalog.Revisions {
		keep[pools.ContentsSecret(pool, r.Name)] = true
	}
	for revision := range inUse {
		keep[pools.ContentsSecret(pool, revision)] = true
	}
	var writes []Write
	for _, secret := range contentSecrets(pool, secrets) {
		if !keep[secret.Name] {
			writes = append(writes, st.deleting(secret))
		}
	}
	return writes
}

func (st *Store) deleting(secret *corev1.Secret) Write {
	return func(ctx context.Context) error { return st.Secrets.Delete(ctx, secret) }
}

// inOrder is nil if every write is.
func inOrder(writes ...Write) Write {
	writes = slices.DeleteFunc(writes, func(write Write) bool { return write == nil })
	if len(writes) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		for _, write := range writes {
			if err := write(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

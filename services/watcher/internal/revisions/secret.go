package revisions

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// A catalog is kept in a Secret: a revision may hold a proxy's password, and must outlive a restore that drops every status.
const (
	// labelPool holds the pool's name.
	labelPool     = "casement.dev/revisions-of"
	catalogField  = "revisions.json"
	catalogFormat = 1
)

func secretName(pool string) string { return pools.CatalogSecret(pool) }

func decode(s *corev1.Secret) (pools.Catalog, error) {
	var c pools.Catalog
	if err := json.Unmarshal(s.Data[catalogField], &c); err != nil || slices.Contains(c.Revisions, nil) {
		return pools.Catalog{}, fmt.Errorf("the stored revisions in Secret %s are damaged; restore or delete it", s.Name)
	}
	if c.Format != catalogFormat {
		return pools.Catalog{}, fmt.Errorf("the stored revisions in Secret %s have format %d, which this release cannot read",
			s.Name, c.Format)
	}
	return c, nil
}

func encode(c pools.Catalog, namespace, pool string) (*corev1.Secret, error) {
	c.Format = catalogFormat
	data, err := json.Marshal(c)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretName(pool), Labels: map[string]string{labelPool: pool}},
		Type:       "casement.dev/revisions",
		Data:       map[string][]byte{catalogField: data},
	}, err
}

package hostview

import (
	"cmp"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// RevisionMissing finds a revision that the host's status names and no pool stores, as after the loss of a pool's Secret.
func (v *View) RevisionMissing(revision string) reason.Finding {
	if revision == "" || v.Revisions[revision] != nil {
		return reason.Finding{}
	}
	if v.Pool != nil && v.Pool.Catalog.Find(revision) != nil {
		return reason.RevisionMissing.Findingf("the files of the host's revision %s were in Secret %s, which was lost or replaced",
			revision, pools.ContentsSecret(v.Pool.Pool.Name, revision))
	}
	return reason.RevisionMissing.Findingf("the host's revision %s is missing from Secret %s, which was lost or replaced",
		revision, v.CatalogSecret())
}

// CatalogSecret names the Secret that should store the host's revision. A host that has moved has its old pool's.
func (v *View) CatalogSecret() string {
	var last string
	if v.Node != nil {
		last = v.Node.Labels[v1alpha1.NodeLabelPool]
	}
	return pools.CatalogSecret(cmp.Or(last, v.Host.PoolName()))
}

// Package pools works out, purely, what each pool asks of its hosts.
package pools

import (
	"maps"
	"slices"

	"github.com/casement-project/casement/internal/plan"
)

// spareRevisions is how many unused revisions are kept, so that a reverted pool gets what it had.
const spareRevisions = 10

// Catalog is a pool's stored revisions.
type Catalog struct {
	Format int `json:"format"`
	// DefaultKubelet is the version that the pool runs when it names none.
	DefaultKubelet string `json:"defaultKubelet"`
	// Network is empty on OpenShift, and until a release that has the modes calico and flannel plans the pool.
	Network Network `json:"network,omitzero"`
	// Target is the last good revision.
	Target string `json:"target"`
	// ByInputs maps plan.Inputs.Key to a revision's name.
	ByInputs map[string]string `json:"byInputs"`
	// Revisions are in the order in which they were first made.
	Revisions []*plan.Revision `json:"revisions"`
}

// Find returns nil for a revision that is not stored.
func (c Catalog) Find(name string) *plan.Revision {
	if i := c.index(name); i >= 0 {
		return c.Revisions[i]
	}
	return nil
}

func (c Catalog) index(name string) int {
	return slices.IndexFunc(c.Revisions, func(r *plan.Revision) bool { return r.Name == name })
}

// revisionFor returns the stored revision that was made from these inputs, or else a new one.
func (c Catalog) revisionFor(in plan.Inputs) (*plan.Revision, error) {
	if r := c.stored(in); r != nil {
		return r, nil
	}
	return plan.Resolve(in)
}

// stored returns nil if no stored revision was made from these inputs, or if it sends part of the cluster to the proxy.
func (c Catalog) stored(in plan.Inputs) *plan.Revision {
	if r := c.Find(c.ByInputs[in.Key()]); r != nil && in.ProxyIsRightIn(r) {
		return r
	}
	// Revisions that differ only in a download's credentials may all match, and hosts run the target.
	for _, r := range append([]*plan.Revision{c.Find(c.Target)}, c.Revisions...) {
		if r != nil && c.ByInputs[in.KeyAsStoredIn(r)] == r.Name && in.ProxyIsRightIn(r) {
			return r.WithPublicURLs()
		}
	}
	return nil
}

// with returns a copy whose target is r.
func (c Catalog) with(key string, r *plan.Revision, inUse map[string]bool) Catalog {
	c.Target = r.Name
	c.ByInputs = maps.Collect(maps.All(c.ByInputs))
	c.ByInputs[key] = r.Name
	c.Revisions = slices.Clone(c.Revisions)
	if i := c.index(r.Name); i >= 0 {
		c.Revisions[i] = r
	} else {
		c.Revisions = append(c.Revisions, r)
	}
	old := c.Revisions[:max(len(c.Revisions)-spareRevisions, 0)]
	for _, r := range slices.Clone(old) {
		if !inUse[r.Name] && r.Name != c.Target {
			c.Revisions = slices.Delete(c.Revisions, c.index(r.Name), c.index(r.Name)+1)
			maps.DeleteFunc(c.ByInputs, func(_, name string) bool { return name == r.Name })
		}
	}
	return c
}

package admin

import (
	"maps"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/distribution"
)

// checkDistribution checks each pool, or with no pool the default one as it would be.
func (f *findings) checkDistribution(n *snapshot) {
	var all []distribution.Problem
	for _, name := range slices.Sorted(maps.Keys(n.targets)) {
		all = append(all, distribution.Check(n.cluster, n.nodes, n.targets[name].Pool, n.targets[name].Revision)...)
	}
	if len(n.targets) == 0 {
		pool := new(v1alpha1.WindowsPool)
		pool.Name = v1alpha1.DefaultPool
		all = distribution.Check(n.cluster, n.nodes, pool, n.resolve(pool).Revision)
	}
	for i, p := range all {
		switch {
		case slices.Contains(all[:i], p):
		case p.Doubt:
			f.add("distribution", warning, "%s.", p.Message)
		default:
			f.add("distribution", failed, "%s.", p.Message)
		}
	}
}

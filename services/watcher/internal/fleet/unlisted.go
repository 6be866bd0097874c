package fleet

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// noteUnlistedNodes tells of Nodes that a Casement kubelet has registered and no host answers for,
// as when an abandoned host is switched on again. Such a Node names no pool, so the default one tells, or else every pool.
func noteUnlistedNodes(w World, members []member, all []*pool) {
	names := unlistedNodes(w, members)
	if len(names) == 0 {
		return
	}
	notice := reason.NodeUnlisted.Findingf("hosts that are not listed, such as abandoned ones, have registered these Nodes: %s", list(names))
	for _, p := range all {
		if p.target.Pool.Name == v1alpha1.DefaultPool || w.Pools[v1alpha1.DefaultPool] == nil {
			p.unlisted = notice
		}
	}
}

func unlistedNodes(w World, members []member) []string {
	unclaimed := map[string]string{}
	for name, n := range w.Nodes {
		if n.Labels[v1alpha1.NodeLabelHostID] != "" || n.DeletionTimestamp != nil {
			continue
		}
		if id := n.Labels[v1alpha1.NodeLabelRegisteredAs]; id != "" {
			unclaimed[name] = id
		}
	}
	if len(unclaimed) == 0 {
		return nil
	}
	listed := map[string]bool{}
	for _, m := range members {
		listed[m.Status.HostID] = true
		if m.Status.Facts != nil {
			listed[m.Status.Facts.HostID] = true
		}
	}
	var names []string
	for name, id := range unclaimed {
		if !listed[id] {
			names = append(names, name)
		}
	}
	return names
}

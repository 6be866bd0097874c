package pools

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// InUse returns the revisions that any host has or is on its way to.
func InUse(hosts map[string]*v1alpha1.WindowsHost) map[string]bool {
	inUse := map[string]bool{}
	for _, h := range hosts {
		for _, name := range RevisionsOf(h) {
			inUse[name] = true
		}
	}
	return inUse
}

// RevisionsOf names the revisions that a host has or is on its way to. Some may be empty or the same.
func RevisionsOf(h *v1alpha1.WindowsHost) []string {
	s := &h.Status
	names := append(make([]string, 0, 5), s.Revision, s.StagedRevision)
	if s.Facts != nil {
		names = append(names, s.Facts.Revision)
	}
	if s.Task != nil {
		names = append(names, s.Task.Revision)
	}
	if s.Operation != nil {
		names = append(names, s.Operation.Revision)
	}
	return names
}

// RunningKubelet returns the version that most of a pool's Nodes report, or "" if it has none.
func RunningKubelet(pool string, nodes map[string]*corev1.Node) string {
	count, most := map[string]int{}, ""
	for _, n := range nodes {
		if v := n.Status.NodeInfo.KubeletVersion; n.Labels[v1alpha1.NodeLabelPool] == pool && v != "" {
			if count[v]++; count[v] > count[most] || count[v] == count[most] && v < most {
				most = v
			}
		}
	}
	return most
}

package pools

import (
	"cmp"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/distribution"
)

// checkDistribution holds only a pool with no node in service. One that has some goes on as before, and is told.
func (t *Target) checkDistribution(in Inputs) {
	var messages []string
	for _, p := range distribution.Check(in.Cluster, in.AllNodes, t.Pool, t.Revision) {
		if !p.Doubt {
			messages = append(messages, p.Message)
		}
	}
	if len(messages) == 0 {
		return
	}
	found := reason.ClusterUnsupported.Findingf("%s", strings.Join(messages, "; "))
	if in.Nodes == NodesInService {
		t.Notice = cmp.Or(t.Notice, found)
	} else {
		t.Hold = found // It comes before the pod network, which is not worth preparing yet.
	}
}

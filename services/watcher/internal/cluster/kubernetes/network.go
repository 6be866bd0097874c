package kubernetes

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podnetwork"
	"github.com/casement-project/casement/internal/podnetwork/objects"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// readPodNetwork never fails the whole reading: nodes must get a new CA whatever is wrong with the network's objects.
func (f *flavor) readPodNetwork(ctx context.Context, c *plan.Cluster) {
	state, err := objects.Read(ctx, f.Client, c.APIServer)
	if err != nil {
		state = &podnetwork.State{ReadError: err.Error()}
	}
	c.PodNetwork, c.Network = state, state.Mode("")
}

// watchPodNetwork watches only DaemonSets, since a change of the network's settings takes effect through one.
func (f *flavor) watchPodNetwork(ctx context.Context, stale cache.Signal) {
	cache.Start(ctx, f.Client, &appsv1.DaemonSet{}, &appsv1.DaemonSetList{}, cache.Options[*appsv1.DaemonSet]{
		Changed: func(before, after *appsv1.DaemonSet) {
			if before == nil || after == nil || before.Generation != after.Generation {
				stale.Notify()
			}
		},
	})
}

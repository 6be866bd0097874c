package kubernetes

import (
	"context"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podnetwork"
	"github.com/casement-project/casement/internal/podnetwork/objects"
)

// readPodNetwork never fails the whole reading: nodes must get a new CA whatever is wrong with the network's objects.
func (f *flavor) readPodNetwork(ctx context.Context, c *plan.Cluster) {
	state, err := objects.Read(ctx, f.Client, c.APIServer)
	if err != nil {
		state = &podnetwork.State{ReadError: err.Error()}
	}
	c.PodNetwork, c.Network = state, state.Mode("")
}

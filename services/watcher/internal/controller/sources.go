package controller

import (
	"cmp"
	"context"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
	"github.com/casement-project/casement/services/watcher/internal/source"
	"github.com/casement-project/casement/services/watcher/internal/source/configmap"
	"github.com/casement-project/casement/services/watcher/internal/source/direct"
	"github.com/casement-project/casement/services/watcher/internal/source/machineapi"
)

// newSources lists where hosts come from, in the order in which a round syncs them.
func (r *reconciler) newSources(ctx context.Context) []source.Source {
	return []source.Source{
		&configmap.Source{Client: r.Client, Namespace: r.Namespace, Instances: r.instances, Hosts: r.hosts, Events: r.Events},
		machineapi.NewSource(ctx, machineapi.Options{
			Client: r.Client, Hosts: r.hosts, Nodes: r.nodes, Secrets: r.secrets, Cluster: r.latestCluster,
			Events: r.Events, Stale: r.stale, AddressTimeout: r.MachineAddressTimeout,
		}),
		&direct.Source{Client: r.Client, Hosts: r.hosts},
	}
}

func (r *reconciler) latestCluster() plan.Cluster {
	c, _ := r.cluster.Get()
	return c
}

// notePools has each pool tell of what has no WindowsHost to show it.
func notePools(view *revisions.View, sources source.Report) {
	var held reason.Finding
	if len(view.Cluster.Held) > 0 {
		held = reason.ClusterInputHeld.Findingf("%s", strings.Join(view.Cluster.Held, "; "))
	}
	for name, target := range view.Pools {
		target.Notice = cmp.Or(migration.PoolNotice(view.Cluster), sources.Notices[name], held, target.Notice)
	}
}

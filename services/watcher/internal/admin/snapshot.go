package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/operate"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

// snapshot is what the leader would plan from, read afresh.
type snapshot struct {
	now        time.Time
	cluster    plan.Cluster
	hosts      map[string]*v1alpha1.WindowsHost
	nodes      map[string]*corev1.Node
	secrets    map[string]*corev1.Secret
	targets    map[string]*pools.Target
	configMaps map[string]*corev1.ConfigMap
}

func (s *server) snapshot(ctx context.Context) (*snapshot, error) {
	var (
		hosts      v1alpha1.WindowsHostList
		poolList   v1alpha1.WindowsPoolList
		nodes      corev1.NodeList
		secrets    corev1.SecretList
		configMaps corev1.ConfigMapList
	)
	for _, list := range []client.ObjectList{&hosts, &poolList} {
		if err := operate.List(ctx, s.Client, list); err != nil {
			return nil, operate.Status(err)
		}
	}
	if err := s.Client.List(ctx, &nodes); err != nil {
		return nil, operate.Status(err)
	}
	for _, list := range []client.ObjectList{&secrets, &configMaps} {
		if err := s.Client.List(ctx, list, client.InNamespace(s.options.Namespace)); err != nil {
			return nil, operate.Status(err)
		}
	}
	cluster, err := s.options.Cluster.Read(ctx)
	if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the cluster's settings cannot be read: %v", err)
	}
	n := &snapshot{
		now: time.Now(), cluster: cluster, targets: map[string]*pools.Target{},
		hosts: byName(hosts.Items), nodes: byName(nodes.Items), secrets: byName(secrets.Items), configMaps: byName(configMaps.Items),
	}
	for name, pool := range byName(poolList.Items) {
		n.targets[name] = n.resolve(pool)
	}
	return n, nil
}

func byName[T any, P interface {
	*T
	client.Object
}](items []T) map[string]P {
	all := make(map[string]P, len(items))
	for i := range items {
		all[P(&items[i]).GetName()] = &items[i]
	}
	return all
}

// resolve plans a pool without storing its revision.
func (n *snapshot) resolve(pool *v1alpha1.WindowsPool) *pools.Target {
	return revisions.Objects{Cluster: n.cluster, Secrets: n.secrets, ConfigMaps: n.configMaps, Hosts: n.hosts, Nodes: n.nodes}.Resolve(pool)
}

func (n *snapshot) evaluate() map[string]*hostview.FleetResult {
	hosts := slices.Collect(maps.Values(n.hosts))
	return fleet.Evaluate(fleet.World{Now: n.now, ClusterID: n.cluster.ID, Hosts: hosts, Nodes: n.nodes, Pools: n.targets}).Hosts
}

// fork returns a copy whose hosts and targets may be replaced.
func (n *snapshot) fork() *snapshot {
	fork := *n
	fork.hosts, fork.targets = maps.Clone(n.hosts), maps.Clone(n.targets)
	return &fork
}

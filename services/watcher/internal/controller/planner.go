package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// planner resolves pools when something that they depend on has changed, and stores their revisions.
type planner struct {
	namespace string
	secrets   *cache.Cache[*corev1.Secret]

	cluster plan.Cluster
	planned map[string]planned
	// catalogs outlive their Secrets, so that one deleted by mistake is written again.
	catalogs map[string]stored
}

type planned struct {
	key    string
	target *pools.Target
}

type stored struct {
	version string
	catalog pools.Catalog
	err     error
}

// facts are the cluster's objects as one round sees them.
type facts struct {
	cluster      plan.Cluster
	clusterFault reason.Finding
	secrets      map[string]*corev1.Secret
	pools        map[string]*v1alpha1.WindowsPool
	hosts        map[string]*v1alpha1.WindowsHost
	nodes        map[string]*corev1.Node
}

// view returns a usable view even with an error.
func (p *planner) view(ctx context.Context, f facts) (*jobs.View, error) {
	f.cluster.NodeNetworks = plan.NodeNetworks(f.nodes)
	if !reflect.DeepEqual(f.cluster, p.cluster) || p.planned == nil {
		p.cluster, p.planned = f.cluster, map[string]planned{}
	}
	p.readCatalogs(f.secrets)
	view := &jobs.View{Cluster: f.cluster, Pools: map[string]*pools.Target{}, Revisions: map[string]*plan.Revision{}}
	var errs []error
	for name, pool := range f.pools {
		if p.planned[name].key != dependencies(pool, f) {
			errs = append(errs, p.plan(ctx, pool, f))
		}
		target := *p.planned[name].target
		target.Pool = pool
		view.Pools[name] = &target
	}
	maps.DeleteFunc(p.planned, func(name string, _ planned) bool { return f.pools[name] == nil })
	for _, s := range p.catalogs {
		for _, revision := range s.catalog.Revisions {
			view.Revisions[revision.Name] = revision
		}
	}
	return view, errors.Join(append(errs, p.dropCatalogs(ctx, f))...)
}

func (p *planner) readCatalogs(secrets map[string]*corev1.Secret) {
	if p.catalogs == nil {
		p.catalogs = map[string]stored{}
	}
	for name, s := range secrets {
		if pool := s.Labels[pools.LabelCatalog]; name == pools.CatalogName(pool) && p.catalogs[pool].version != s.ResourceVersion {
			catalog, err := pools.ReadCatalog(s)
			p.catalogs[pool] = stored{s.ResourceVersion, catalog, err}
		}
	}
	maps.DeleteFunc(p.catalogs, func(pool string, s stored) bool { return s.err != nil && secrets[pools.CatalogName(pool)] == nil })
}

// dependencies changes whenever the pool must be planned again, the cluster aside.
func dependencies(pool *v1alpha1.WindowsPool, f facts) string {
	// A pool that loses its last node may change its network mode.
	key := fmt.Sprint(pool.UID, pool.Generation, pool.Status.Updated == 0, f.clusterFault)
	for _, name := range append(pool.Spec.SecretNames(), pools.CatalogName(pool.Name)) {
		if key += "/"; f.secrets[name] != nil {
			key += f.secrets[name].ResourceVersion
		}
	}
	return key
}

func (p *planner) plan(ctx context.Context, pool *v1alpha1.WindowsPool, f facts) error {
	in := pools.Inputs{
		Cluster: f.cluster, ClusterFault: f.clusterFault, Catalog: p.catalogs[pool.Name].catalog,
		Secret:         func(name string) *corev1.Secret { return f.secrets[name] },
		RunningKubelet: pools.RunningKubelet(pool.Name, f.nodes), InUse: pools.InUse(f.hosts), Nodes: pools.NodesOf(pool.Name, f.nodes),
	}
	if err := p.catalogs[pool.Name].err; err != nil {
		in.ClusterFault = reason.PoolInvalid.Findingf("%v", err)
	}
	target := pools.Resolve(pool, in)
	if !target.Fault.Found() {
		if err := p.store(ctx, pool.Name, target.Catalog, f.secrets[pools.CatalogName(pool.Name)]); err != nil {
			// No host may hear of a revision that is not stored. The empty key has the pool planned again.
			in.ClusterFault = reason.ClusterInputMissing.Findingf("the pool's revisions cannot be stored: %v", err)
			p.planned[pool.Name] = planned{target: pools.Resolve(pool, in)}
			return err
		}
		p.catalogs[pool.Name] = stored{catalog: target.Catalog}
	}
	p.planned[pool.Name] = planned{dependencies(pool, f), target}
	return nil
}

func (p *planner) store(ctx context.Context, pool string, catalog pools.Catalog, before *corev1.Secret) error {
	secret, err := catalog.Secret(p.namespace, pool)
	switch {
	case err != nil:
		return err
	case before == nil:
		return p.secrets.Create(ctx, secret)
	case maps.EqualFunc(before.Data, secret.Data, bytes.Equal):
		return nil
	}
	after := before.DeepCopy()
	after.Data = secret.Data
	_, err = p.secrets.Patch(ctx, before, after)
	return err
}

// dropCatalogs deletes those of deleted pools once no host or Node has anything to do with them.
func (p *planner) dropCatalogs(ctx context.Context, f facts) error {
	for pool, s := range p.catalogs {
		if f.pools[pool] != nil || s.err != nil || pools.RunningKubelet(pool, f.nodes) != "" {
			continue
		}
		inUse := pools.InUse(f.hosts)
		if slices.ContainsFunc(s.catalog.Revisions, func(r *plan.Revision) bool { return inUse[r.Name] }) {
			continue
		}
		if secret := f.secrets[pools.CatalogName(pool)]; secret != nil {
			if err := p.secrets.Delete(ctx, secret); err != nil {
				return err
			}
		}
		delete(p.catalogs, pool)
	}
	return nil
}

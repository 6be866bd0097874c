package revisions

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
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// Store resolves pools when something that they depend on has changed, and stores their revisions.
type Store struct {
	Namespace string
	Secrets   cache.Store[*corev1.Secret]

	cluster plan.Cluster
	planned map[string]planned
	// catalogs outlive their Secrets, so that one deleted by mistake is written again.
	catalogs map[string]stored
}

type planned struct {
	key    string
	target *pools.Target
}

// Sync returns a usable view even with an error.
func (st *Store) Sync(ctx context.Context, o Objects) (*View, error) {
	o = o.withNodeNetworks()
	if !reflect.DeepEqual(o.Cluster, st.cluster) || st.planned == nil {
		st.cluster = o.Cluster
		st.planned = map[string]planned{}
	}
	st.readCatalogs(o.Secrets)
	view := &View{Cluster: o.Cluster, Pools: map[string]*pools.Target{}, Revisions: map[string]*plan.Revision{}}
	var errs []error
	for name, pool := range o.Pools {
		if st.planned[name].key != dependencies(pool, o) {
			errs = append(errs, st.plan(ctx, pool, o))
		}
		target := *st.planned[name].target
		target.Pool = pool
		view.Pools[name] = &target
	}
	maps.DeleteFunc(st.planned, func(name string, _ planned) bool { return o.Pools[name] == nil })
	for _, s := range st.catalogs {
		for _, revision := range s.catalog.Revisions {
			view.Revisions[revision.Name] = revision
		}
	}
	return view, errors.Join(append(errs, st.dropCatalogs(ctx, o))...)
}

func (st *Store) readCatalogs(secrets map[string]*corev1.Secret) {
	if st.catalogs == nil {
		st.catalogs = map[string]stored{}
	}
	for name, s := range secrets {
		if pool := s.Labels[labelPool]; name == secretName(pool) && st.catalogs[pool].version != s.ResourceVersion {
			st.catalogs[pool] = read(s)
		}
	}
	maps.DeleteFunc(st.catalogs, func(pool string, s stored) bool { return s.err != nil && secrets[secretName(pool)] == nil })
}

// dependencies changes whenever the pool must be planned again, the cluster aside.
func dependencies(pool *v1alpha1.WindowsPool, o Objects) string {
	// A pool that loses its last node may change its network mode.
	key := fmt.Sprint(pool.UID, pool.Generation, pool.Status.Updated == 0, o.ClusterFault)
	for _, name := range append(pool.Spec.SecretNames(), secretName(pool.Name)) {
		key += "/"
		if o.Secrets[name] != nil {
			key += o.Secrets[name].ResourceVersion
		}
	}
	return key
}

func (st *Store) plan(ctx context.Context, pool *v1alpha1.WindowsPool, o Objects) error {
	in := o.inputs(pool.Name, st.catalogs[pool.Name])
	target := pools.Resolve(pool, in)
	if !target.Fault.Found() {
		if err := st.store(ctx, pool.Name, target.Catalog, o.Secrets[secretName(pool.Name)]); err != nil {
			// No host may hear of a revision that is not stored. The empty key has the pool planned again.
			in.ClusterFault = reason.ClusterInputMissing.Findingf("the pool's revisions cannot be stored: %v", err)
			st.planned[pool.Name] = planned{target: pools.Resolve(pool, in)}
			return err
		}
		st.catalogs[pool.Name] = stored{catalog: target.Catalog}
	}
	st.planned[pool.Name] = planned{key: dependencies(pool, o), target: target}
	return nil
}

func (st *Store) store(ctx context.Context, pool string, catalog pools.Catalog, before *corev1.Secret) error {
	secret, err := encode(catalog, st.Namespace, pool)
	switch {
	case err != nil:
		return err
	case before == nil:
		return st.Secrets.Create(ctx, secret)
	case maps.EqualFunc(before.Data, secret.Data, bytes.Equal):
		return nil
	}
	after := before.DeepCopy()
	after.Data = secret.Data
	_, err = st.Secrets.Patch(ctx, before, after)
	return err
}

// dropCatalogs deletes those of deleted pools once no host or Node has anything to do with them.
func (st *Store) dropCatalogs(ctx context.Context, o Objects) error {
	for pool, s := range st.catalogs {
		if o.Pools[pool] != nil || s.err != nil || pools.RunningKubelet(pool, o.Nodes) != "" {
			continue
		}
		inUse := pools.InUse(o.Hosts)
		if slices.ContainsFunc(s.catalog.Revisions, func(r *plan.Revision) bool { return inUse[r.Name] }) {
			continue
		}
		if secret := o.Secrets[secretName(pool)]; secret != nil {
			if err := st.Secrets.Delete(ctx, secret); err != nil {
				return err
			}
		}
		delete(st.catalogs, pool)
	}
	return nil
}

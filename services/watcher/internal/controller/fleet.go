package controller

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// pass is what one fleet pass saw and decided. Nothing in it changes afterwards.
type pass struct {
	shared
	view    *revisions.View
	hosts   map[string]*v1alpha1.WindowsHost
	nodes   map[string]*corev1.Node
	results map[string]*hostview.FleetResult
	// panics holds the hosts that the pass could not evaluate, with the cause.
	panics map[string]string
}

// shared is what every host's decision reads, beside the view.
type shared struct {
	// keyVersion changes with the SSH key's Secret.
	keyVersion string
	// sourceFaults is by source.
	sourceFaults map[string]reason.Finding
}

// reconcileFleet waits for no I/O.
func (c *Controller) reconcileFleet() {
	c.deciding.Lock()
	defer c.deciding.Unlock()
	// Until each source has reported, a leaving host's new entry may be missing.
	if len(c.sources) < len(c.Sources) {
		return
	}
	began, now := time.Now(), c.Now()
	c.viewIsStale.Store(false)
	sources := c.mergedReport()
	next, wanted := c.gather(sources)
	result := c.evaluate(next, fleet.World{
		Now: now, ClusterID: next.view.Cluster.ID, Nodes: next.nodes, Pools: next.view.Pools, Unsettled: sources.Unsettled,
		ServerVersion: next.view.Cluster.Version,
	})
	next.results = result.Hosts
	c.recordPools(next, result.Pools, wanted)

	last := c.pass.Swap(next)
	if last == nil {
		close(c.ready)
	}
	c.want(fleetKey, wanted)
	c.wakeAt(fleetKey, result.Wake)
	c.wakeHosts(next.changedHosts(last))
	c.wakeHosts(c.reservations.takeWaiting())
	c.Queue.Add(testPodsKey)
	c.writes.forget(fleetKey)
	c.Memory.Keep(next.hosts)
	c.Metrics.Show(&metrics.Round{
		Began: began, Ended: time.Now(), Hosts: c.Hosts.All, Pools: c.Pools.All, Errors: c.writes.faults,
		Stuck: sources.Stuck, HeldInputs: len(next.view.Cluster.Held),
	})
}

// gather reads the caches and resolves the pools. It returns the writes that their revisions need.
func (c *Controller) gather(sources source.Report) (*pass, map[Key]write) {
	// Reservations first: a write that has ended since then shows in the cache.
	reserved := c.reservations.all()
	p := &pass{hosts: c.Hosts.All(), nodes: c.Nodes.All(), shared: shared{sourceFaults: map[string]reason.Finding{}}}
	c.hideUnconfirmedRemovals(p.hosts)
	for name, r := range reserved {
		if h := p.hosts[name]; h != nil && h.UID == r.uid {
			copied := *h
			copied.Status = *r.status
			p.hosts[name] = &copied
		}
	}
	for name, state := range c.sources {
		p.sourceFaults[name] = state.Fault
	}

	objects := revisions.Objects{Hosts: p.hosts, Nodes: p.nodes, Secrets: c.Secrets.All(), Pools: c.Pools.All()}
	objects.Cluster, objects.ClusterFault = c.Cluster()
	if key := objects.Secrets[v1alpha1.KeySecret]; key != nil {
		p.keyVersion = key.ResourceVersion
	}
	view, stores := c.revisions.Sync(objects)
	p.view = view
	notePools(view, sources)
	c.TestPods.NoteAdmission(view.Pools)
	wanted := map[Key]write{}
	for pool, store := range stores {
		wanted[Key{KindRevisions, pool}] = store
	}
	return p, wanted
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

func (c *Controller) evaluate(p *pass, w fleet.World) fleet.Result {
	w.Hosts = slices.AppendSeq(make([]*v1alpha1.WindowsHost, 0, len(p.hosts)), maps.Values(p.hosts))
	var result fleet.Result
	result, p.panics = evaluateAroundPanics(w, fleet.Evaluate)
	return result
}

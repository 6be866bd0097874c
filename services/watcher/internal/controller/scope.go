package controller

import (
	"cmp"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// A full fleet pass reads every host and Node, and finds the settled ones. The partial passes after it only count those,
// so one host's upgrade costs no more in a large fleet than in a small one.

// scope is what a partial pass reads. Between two full passes it only grows.
type scope struct {
	hosts, nodes sets.Set[string]
	settled      fleet.Settled
}

// changeSet holds what has changed since the last fleet pass began.
type changeSet struct {
	mu           sync.Mutex
	hosts, nodes []string
	everything   bool
}

func (s *changeSet) addHost(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = append(s.hosts, name)
}

func (s *changeSet) addNode(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes = append(s.nodes, name)
}

func (s *changeSet) addEverything() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.everything = true
}

func (s *changeSet) take() (hosts, nodes []string, everything bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hosts, nodes, everything = s.hosts, s.nodes, s.everything
	s.hosts = nil
	s.nodes = nil
	s.everything = false
	return hosts, nodes, everything
}

// unsettledScope is for a full pass. It is nil if the pass has found nothing to leave out.
func (p *pass) unsettledScope(settled fleet.Settled) *scope {
	if len(p.settledHosts) == 0 || len(p.panics) > 0 {
		return nil
	}
	s := &scope{hosts: sets.New[string](), nodes: sets.New[string](), settled: settled}
	for name, h := range p.hosts {
		if p.settledHosts[h.Status.NodeName] != name {
			s.hosts.Insert(name)
		}
	}
	for name := range p.nodes {
		if p.settledHosts[name] == "" {
			s.nodes.Insert(name)
		}
	}
	return s
}

// widenedScope adds what has changed to the pass's scope. It returns nil if only a full pass will do.
func (p *pass) widenedScope(hosts, nodes []string) *scope {
	if p == nil || p.scope == nil {
		return nil
	}
	full := cmp.Or(p.full, p)
	s := &scope{hosts: p.scope.hosts.Clone(), nodes: p.scope.nodes.Clone(), settled: p.scope.settled}
	for _, name := range nodes {
		if !s.nodes.Has(name) {
			hosts = append(hosts, full.settledHosts[name])
		}
	}
	for _, name := range hosts {
		if s.hosts.Has(name) {
			continue
		}
		h := full.hosts[name]
		if h == nil {
			return nil
		}
		s.hosts.Insert(name)
		s.nodes.Insert(h.Status.NodeName)
		s.settled = s.settled.Without(h)
	}
	return s
}

// readScope leaves out what is gone.
func (c *Controller) readScope(s *scope) (map[string]*v1alpha1.WindowsHost, map[string]*corev1.Node) {
	hosts, nodes := map[string]*v1alpha1.WindowsHost{}, map[string]*corev1.Node{}
	for name := range s.hosts {
		if h := c.Hosts.Get(name); h != nil {
			hosts[name] = h
		}
	}
	for name := range s.nodes {
		if n := c.Nodes.Get(name); n != nil {
			nodes[name] = n
		}
	}
	return hosts, nodes
}

// keepsReferences reports whether what a partial pass has read still has nothing to do with the settled hosts.
func (p *pass) keepsReferences(last *pass) bool {
	for name := range p.scope.hosts {
		if !fleet.HostKeepsReferences(last.host(name), p.hosts[name]) {
			return false
		}
	}
	for name := range p.scope.nodes {
		if !fleet.NodeKeepsReferences(last.node(name), p.nodes[name]) {
			return false
		}
	}
	return true
}

// leavesOutRemoval reports whether a pool still approves the removal of a settled host, which a partial pass would take for gone.
func (p *pass) leavesOutRemoval(pools map[string]*v1alpha1.WindowsPool) bool {
	for _, pool := range pools {
		for _, removal := range pool.Status.Removals {
			if p.full.hosts[removal.Host] != nil && !p.scope.hosts.Has(removal.Host) {
				return true
			}
		}
	}
	return false
}

// host, node and result also answer for what a partial pass has left out.

func (p *pass) host(name string) *v1alpha1.WindowsHost {
	return cmp.Or(p.hosts[name], cmp.Or(p.full, p).hosts[name])
}

func (p *pass) node(name string) *corev1.Node {
	return cmp.Or(p.nodes[name], cmp.Or(p.full, p).nodes[name])
}

func (p *pass) result(name string) *hostview.FleetResult {
	return cmp.Or(p.results[name], cmp.Or(p.full, p).results[name])
}

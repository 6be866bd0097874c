//go:build upgrade

package upgrade

import (
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan/network"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

// The cluster's objects do not show such a kube-proxy, so the pool moves to mode calico and it is the host that refuses.
func TestACalicoHostWithItsOwnKubeProxyIsLeftAsItIs(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true, Network: lab.Calico})
	old := release.Start(e)
	p := newPool(e, "own-kube-proxy", old, watchCordons(e))
	// The release has no field for kube-proxy. An empty mirror keeps its download local until the pool can name the lab's.
	p.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload.Mirror = "file://" + e.Dir })
	h := p.join()
	services := h.Sim.Host().Services
	p.Must(services.Create(host.ServiceConfig{Name: "their-proxy", Command: []string{`C:\k\kube-proxy.exe`}}))

	old.Stop()
	p.remember()
	old.Upgrade()
	p.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload.KubeProxy = e.Payload.KubeProxy })
	status := p.WaitReason(h, reason.PreflightFailed).Status
	if !strings.Contains(status.Message, "their-proxy") || status.Revision != p.revision {
		t.Errorf("the host went from revision %s to %s, and says: %s", p.revision, status.Revision, status.Message)
	}
	p.waitForTodaysAgent(h)

	t.Log("Naming the mode external, as the message says, brings the pool back to the host's revision.")
	p.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Network.Mode = v1alpha1.NetworkExternal })
	p.settle(h)
	p.checkRevision()
	p.checkNodes()
	p.checkKubeletRanOn(h)
	names, err := services.Names()
	p.Must(err)
	if slices.Contains(names, network.KubeProxyService) || !slices.Contains(names, "their-proxy") {
		t.Errorf("the host has the services %q", names)
	}
}

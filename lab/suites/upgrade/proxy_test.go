//go:build upgrade

package upgrade

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

func TestOnlyAPoolWithAWrongProxyRolls(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	old, cordons := release.Start(e), watchCordons(e)
	wrong, right := newPool(e, "wrong-proxy", old, cordons), newPool(e, "right-proxy", old, cordons)
	proxy := "http://" + e.Address + ":3128"
	wrong.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Proxy = &v1alpha1.Proxy{HTTPSProxy: proxy, NoProxy: e.Address + ",*.lab.test;registry.test"}
		pool.Rollout.MaxUnavailable = new(intstr.FromInt32(2))
	})
	right.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Proxy = &v1alpha1.Proxy{HTTPSProxy: proxy, NoProxy: e.Address + ", .lab.test, " + controlplane.ServiceCIDR}
	})
	for range 4 {
		wrong.join()
	}
	untouched := right.join()

	old.Stop()
	wrong.remember()
	right.remember()
	// A host stays out of service while its test pod cannot start.
	for _, h := range wrong.hosts {
		e.Must(h.Fault(e.Ctx, "pods-fail", true))
		wrong.drains[h] = 1
	}
	old.Upgrade()
	canary := wrong.waitForCordons(1, 3, reason.AwaitingCanary)[0]
	e.Must(canary.Fault(e.Ctx, "pods-fail", false))
	wrong.waitForCordons(2, 1, reason.AwaitingSlot)
	for _, h := range wrong.hosts {
		e.Must(h.Fault(e.Ctx, "pods-fail", false))
	}
	wrong.revision = wrong.status().Revision
	wrong.settle(wrong.hosts...)
	for _, h := range wrong.hosts {
		wrong.checkFile(h, statePath, "NO_PROXY="+e.Address+",*.lab.test,registry.test,"+controlplane.ServiceCIDR)
	}
	wrong.checkNodes()

	right.settle(untouched)
	right.checkRevision()
	right.checkKubeletRanOn(untouched)
	right.checkNodes()
}

// waitForCordons waits until just so many nodes are cordoned while so many others wait for this reason, and returns the cordoned.
func (p *pool) waitForCordons(cordons, waiters int, why reason.Code) (cordoned []*lab.Host) {
	p.T.Helper()
	p.Eventually(fmt.Sprintf("%d cordons, and %d hosts with %s", cordons, waiters, why), func() error {
		cordoned = nil
		waiting := 0
		for _, h := range p.hosts {
			if p.Node(h).Spec.Unschedulable {
				cordoned = append(cordoned, h)
			} else if p.WindowsHost(h).Status.Reason == why {
				waiting++
			}
		}
		if len(cordoned) != cordons || waiting != waiters {
			return fmt.Errorf("%d are cordoned and %d wait", len(cordoned), waiting)
		}
		return nil
	})
	return cordoned
}

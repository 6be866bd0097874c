//go:build upgrade

package upgrade

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

func TestOnKubesprayOnlyAPoolWithTheWrongDNSAddressRolls(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true, Flavor: lab.Kubespray})
	old, cordons := release.Start(e), watchCordons(e)
	wrong, right := newPool(e, "wrong-dns", old, cordons), newPool(e, "own-dns", old, cordons)
	wrong.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.MaxUnavailable = new(intstr.FromInt32(2)) })
	right.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Kubelet = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"clusterDNS":[%q]}`, controlplane.KubesprayDNS)}
	})
	first, second, untouched := wrong.join(), wrong.join(), right.join()
	wrong.checkDNS(first, controlplane.NodeLocalDNS)

	old.Stop()
	wrong.remember()
	right.remember()
	// No test pod starts, so the canary does not pass until the fault ends.
	for _, h := range wrong.hosts {
		e.Must(h.Fault(e.Ctx, "pods-fail", true))
		wrong.drains[h] = 1
	}
	old.Upgrade()
	e.Eventually("one host to wait for the other, although the budget has room for both", func() error {
		for _, pair := range [][2]*lab.Host{{first, second}, {second, first}} {
			if e.Node(pair[0]).Spec.Unschedulable && e.WindowsHost(pair[1]).Status.Reason == reason.AwaitingCanary {
				return nil
			}
		}
		return fmt.Errorf("%s; %s", lab.Describe(e.WindowsHost(first)), lab.Describe(e.WindowsHost(second)))
	})
	for _, h := range wrong.hosts {
		e.Must(h.Fault(e.Ctx, "pods-fail", false))
	}
	wrong.revision = wrong.status().Revision
	wrong.settle(first, second)
	wrong.checkDNS(first, controlplane.KubesprayDNS)
	wrong.checkDNS(second, controlplane.KubesprayDNS)
	wrong.checkNodes()

	right.settle(untouched)
	right.checkRevision()
	right.checkKubeletRanOn(untouched)
	right.checkNodes()
}

func (p *pool) checkDNS(h *lab.Host, want string) {
	p.T.Helper()
	config, err := h.ReadFile(`C:\ProgramData\Casement\config\kubelet.json`)
	p.Must(err)
	var dns plan.KubeletDNS
	p.Must(yaml.Unmarshal(config, &dns))
	if !slices.Equal(dns.Servers, []string{want}) {
		p.T.Errorf("the kubelet of %s gives pods the DNS servers %q, want %s", h.Name, dns.Servers, want)
	}
}

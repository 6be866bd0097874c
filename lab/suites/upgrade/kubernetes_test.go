//go:build upgrade

package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestOnKubernetes(t *testing.T) {
	runScenarios(labtest.Own(t, lab.Options{Bare: true}), map[string]scenario{
		"ready":       ready,
		"mid-join":    midJoin,
		"mid-drain":   midDrain,
		"mid-upgrade": midUpgrade,
		"rolled-back": rolledBack,
		"maintenance": inMaintenance,
		"leaving":     leaving,

		"password-in-url":   passwordInURL,
		"unlabelled-secret": unlabelledSecret,
	})
}

func ready(p *pool) func() {
	h := p.join()
	workload := p.Deploy(2, nil)
	pods := p.Pods(workload)
	return func() {
		p.settle(h)
		p.checkKubeletRanOn(h)
		if diff := cmp.Diff(pods, p.Pods(workload)); diff != "" {
			p.T.Errorf("the pods were disturbed (-before +after):\n%s", diff)
		}

		p.T.Log("Today's agent boots the host from what the release installed.")
		h.PowerOff()
		p.Must(h.PowerOn(p.Ctx))
		p.Eventually("the kubelet of the next boot", func() error {
			if boot := p.Node(h).Status.NodeInfo.BootID; boot != h.Sim.Settings().BootID {
				return fmt.Errorf("the Node reports boot %s", boot)
			}
			return nil
		})
		p.settle(h)
	}
}

func midJoin(p *pool) func() {
	staging, activating := p.boot(), p.boot()
	waitStaging := p.hold(staging, "stage", "rename", `\kubelet.exe`)
	waitActivating := p.hold(activating, "activate", "service-start", "kubelet")
	p.List(staging, activating)
	waitStaging()
	waitActivating()
	return func() { p.settle(staging, activating) }
}

// midDrain has a PodDisruptionBudget keep an upgrade's drain open.
func midDrain(p *pool) func() {
	h := p.join()
	workload := p.Deploy(1, nil)
	budget := &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:     workload.Spec.Selector,
		MinAvailable: new(intstr.FromInt32(1)),
	}}
	budget.Namespace, budget.Name = workload.Namespace, workload.Name
	p.Must(p.Client.Create(p.Ctx, budget))
	pod := p.Pods(workload)[0].UID
	p.Release(lab.Release{Build: "next"})
	p.WaitReason(h, reason.DrainBlocked)
	p.drains[h] = 1
	return func() {
		p.checkKubeletRanOn(h)
		if p.Pods(workload)[0].UID != pod {
			p.T.Error("the pod was ended past its disruption budget")
		}
		p.Must(p.Client.Delete(p.Ctx, budget))
		p.settle(h)
		p.Eventually("the workload", func() error { return p.CheckAvailable(p.Ctx, workload) })
	}
}

// midUpgrade leaves one host with its kubelet stopped for the switch, and the other waiting for its turn.
func midUpgrade(p *pool) func() {
	first := p.join()
	waitSwitching := p.hold(first, "activate", "service-start", "kubelet")
	second := p.join()
	// The second host cannot be staged, and so cannot go first.
	p.Must(second.Fault(p.Ctx, "port-closed", true))
	p.Release(lab.Release{Build: "next"})
	waitSwitching()
	p.Must(second.Fault(p.Ctx, "port-closed", false))
	p.WaitFor(second, "the second host to wait", func(r *v1alpha1.WindowsHost) bool { return r.Status.Wants == v1alpha1.TaskUpgrade })
	p.drains[first] = 1
	p.drains[second] = 1
	return func() { p.settle(first, second) }
}

func rolledBack(p *pool) func() {
	hosts := []*lab.Host{p.join(), p.join()}
	good := p.status().Revision
	p.Release(lab.Release{KubeletCrashes: true})
	p.WaitPool("the halt", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Reason == reason.RolloutHalted })
	canary := hosts[slices.IndexFunc(hosts, func(h *lab.Host) bool { return p.WindowsHost(h).Status.Failure != nil })]
	p.WaitReady(hosts...)
	p.drains[canary] = 1
	return func() {
		for _, h := range hosts {
			p.waitForTodaysAgent(h)
		}
		p.WaitReady(hosts...)
		p.WaitReason(canary, reason.RolledBack)
		if got := p.status().Reason; got != reason.RolloutHalted {
			p.T.Errorf("the pool's reason is %q: the upgrade must not resume a halted rollout", got)
		}

		p.T.Log("The payload of before is still the revision that the hosts run.")
		p.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload = p.Payload })
		p.revision = good
		p.settle(hosts...)
		for _, h := range hosts {
			p.checkKubeletRanOn(h)
		}
	}
}

func inMaintenance(p *pool) func() {
	h := p.join()
	p.Must(p.Ask(p.Ctx, p.WindowsHost(h), v1alpha1.ActionMaintenance, "1h"))
	held := func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Phase == v1alpha1.PhaseMaintenance && r.Status.Reason == reason.InMaintenance
	}
	p.WaitFor(h, "maintenance", held)
	p.Must(h.Sim.Host().Services.Stop("kubelet")) // As a patching tool may.
	p.drains[h] = 1
	return func() {
		p.WaitFor(h, "maintenance to go on", held)
		if !p.Node(h).Spec.Unschedulable || kubeletPID(h) != 0 {
			p.T.Error("the node was uncordoned, or its kubelet started, under the patching tool")
		}
		end := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, v1alpha1.ActionMaintenance)
		p.Must(p.Client.Patch(p.Ctx, p.WindowsHost(h), client.RawPatch(types.MergePatchType, end)))
		p.settle(h)
	}
}

// leaving has today's agent finish a removal by the journal that the release's wrote.
func leaving(p *pool) func() {
	h := p.boot()
	before := footprint(p, h)
	p.List(h)
	p.WaitReady(h)
	waitRemoving := p.hold(h, "remove", "service-delete", "kubelet")
	p.Unlist(h)
	waitRemoving()
	p.drains[h] = 1
	return func() {
		p.WaitGone(h)
		p.Eventually("the host to be as it was", func() error {
			if diff := cmp.Diff(before, footprint(p, h)); diff != "" {
				return errors.New("(-before +after)\n" + diff)
			}
			return nil
		})
	}
}

// footprint lists a host's services and files, but for the logs and images that a removal keeps.
func footprint(p *pool, h *lab.Host) []string {
	p.T.Helper()
	services, err := h.Sim.Host().Services.Names()
	p.Must(err)
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Files(h))), func(path string) bool {
		return path == `C:\var` || strings.HasPrefix(path, `C:\var\log`) || strings.HasPrefix(path, `C:\ProgramData\containerd`)
	})
	return append(services, files...)
}

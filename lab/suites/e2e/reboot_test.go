package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/link"
)

func TestRebootsAreDrainedAndTakeTurnsHoweverTheyAreAskedFor(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.Join(3)
	history, boots := watchNodes(e, hosts...), map[string]string{}
	for _, h := range hosts {
		boots[h.Name] = h.Sim.Settings().BootID
	}
	patched := hosts[2]
	patched.Sim.Set(func(s *simhost.Settings) { s.RebootPending, s.Patch = true, 4321 })
	if s := lookAt(e, patched).Status; s.Wants != "" || s.Task != nil || !strings.HasSuffix(s.Facts.WindowsVersion, ".4321") {
		t.Errorf("a pending reboot is acted on with no opt-in, or version %s lacks the patch level", s.Facts.WindowsVersion)
	}

	ask(e, hosts[0], v1alpha1.ActionReboot, "true")
	patchNode(e, hosts[1], `{"metadata":{"annotations":{"`+v1alpha1.NodeAnnotationRebootRequired+`":""}}}`)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Reboot.WhenPending = true })

	for _, h := range hosts {
		e.WaitFor(h, "a new boot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Facts.BootID != boots[h.Name] })
	}
	e.WaitReady(hosts...)
	history.check(1, hosts...)
	if _, left := e.Node(hosts[1]).Annotations[v1alpha1.NodeAnnotationRebootRequired]; left || history.peak() != 1 {
		t.Errorf("the annotation is left (%t), or %d nodes were out at once", left, history.peak())
	}
}

func TestAHostThatDoesNotReturnHaltsOnlyDisruptionAndCanBeSkipped(t *testing.T) {
	for name, fate := range map[string]func(*lab.Host){
		"sshd stays down": func(h *lab.Host) {
			h.Sim.Intercept(func(change simhost.Change) error {
				if change.Kind == "reboot" {
					time.AfterFunc(0, func() { _ = h.SetLink(link.Refusing) })
				}
				return nil
			})
		},
		"never answers again": func(h *lab.Host) { h.Sim.Set(func(s *simhost.Settings) { s.NeverBoots = true }) },
	} {
		t.Run(name, func(t *testing.T) {
			e := labtest.Shared(t)
			e.SetPool(func(pool *v1alpha1.PoolSpec) {
				pool.Rollout.MaxUnavailable, pool.Reboot.Timeout = unavailable(2), new(v1alpha1.Duration("3s"))
			})
			hosts := e.Join(3)
			lost, next, leaving := hosts[0], hosts[1], hosts[2]
			history := watchNodes(e, next)
			fate(lost)
			ask(e, lost, v1alpha1.ActionReboot, "true")
			record := e.WaitReason(lost, reason.RebootTimeout)

			e.Release(lab.Release{Build: "next"})
			if message := e.WaitReason(next, reason.RolloutHalted).Status.Message; !strings.Contains(message, lost.DNSName) {
				t.Errorf("the waiting host's message %q does not name the one that is lost", message)
			}
			e.Unlist(leaving)
			joined := e.Join(1)[0]
			e.WaitGone(leaving)
			trustNewCA(e, next, joined)
			history.check(0, next)
			if count := waitEvent(e, record, corev1.EventTypeWarning, reason.RebootTimeout, lost.DNSName); count != 1 {
				t.Errorf("the wait was reported %d times", count)
			}

			ask(e, lost, v1alpha1.ActionSkip, "true")
			waitUpToDate(e, next, joined)
		})
	}
}

func TestMaintenanceDrainsHoldsTheSlotAndSuspendsRepair(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	workload := e.Deploy(1, nil)
	other := e.Join(1)[0]

	ask(e, h, v1alpha1.ActionMaintenance, "1h")
	waitEntry(e, h.DNSName, v1alpha1.PhaseMaintenance, reason.InMaintenance)
	for _, pod := range e.Pods(workload) {
		if pod.Spec.NodeName == h.Name {
			t.Errorf("pod %s is still on the node", pod.Name)
		}
	}
	if state, err := h.ReadFile(statePath); err != nil || !strings.Contains(string(state), "repairPausedUntil") {
		t.Errorf("the agent was not told to leave the host alone (%v)", err)
	}
	ask(e, other, v1alpha1.ActionReboot, "true")
	e.WaitReason(other, reason.AwaitingSlot)
	e.Must(h.Sim.Host().Services.Stop("kubelet"))

	e.Must(e.Client.Patch(e.Ctx, e.WindowsHost(h), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+v1alpha1.ActionMaintenance+`":null}}}`))))
	e.WaitReady(h)
	if processOf(e, h, "kubelet.exe").PID == 0 {
		t.Error("the kubelet that the patching tool stopped was not started again")
	}
	e.WaitFor(other, "the slot", func(r *v1alpha1.WindowsHost) bool { return r.Annotations[string(v1alpha1.ActionReboot)] == "" })
}

package modeltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/webhook"
)

// balancer is a load balancer that webhooks take nodes out of, and put them in.
type balancer struct {
	// requests has each ID's first request, as "NODE TASK EVENT".
	requests []string
	ids      map[string]bool
	members  map[string]bool
	// notYet and refuses name the event that gets such an answer.
	notYet, refuses string
}

func (w *world) serveWebhook(body webhook.Body) hostview.WebhookAnswer {
	lb := &w.balancer
	if lb.ids == nil {
		lb.ids = map[string]bool{}
		lb.members = map[string]bool{}
	}
	if !lb.ids[body.ID] {
		w.logf("webhook: %+v", body)
		lb.ids[body.ID] = true
		lb.requests = append(lb.requests, body.Node+" "+body.Task+" "+body.Event)
	}
	if body.Event == lb.refuses {
		return hostview.WebhookAnswer{Refused: true, Message: "it answered 403 Forbidden"}
	}
	lb.members[body.Node] = body.Event == "beforeRelease"
	return hostview.WebhookAnswer{Passed: body.Event != lb.notYet, Message: "modelled"}
}

var (
	balancerHook = v1alpha1.Hook{Name: "lb", Webhook: &v1alpha1.Webhook{URL: "https://lb.test/"}}
	approvalHook = v1alpha1.Hook{Name: "board", Approval: &v1alpha1.Approval{}}
)

func (w *world) setHooks(beforeDrain, beforeRelease []v1alpha1.Hook) {
	w.editPool(func(spec *v1alpha1.PoolSpec) {
		spec.Hooks = v1alpha1.Hooks{BeforeDrain: beforeDrain, BeforeRelease: beforeRelease}
	})
}

// balanced returns a settled fleet whose pool tells the balancer, after any other hooks before a drain.
func balanced(t *testing.T, count int, first ...v1alpha1.Hook) *world {
	w := joined(t, count)
	revision := w.target().RevisionName()
	w.setHooks(append(first, balancerHook), []v1alpha1.Hook{balancerHook})
	w.settle()
	if w.target().RevisionName() != revision {
		w.fatalf("hooks made a new revision")
	}
	w.told()
	return w
}

// told checks the requests since it was last called.
func (w *world) told(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.balancer.requests, want) {
		w.fatalf("the balancer was told %q, want %q", w.balancer.requests, want)
	}
	w.balancer.requests = nil
}

func TestEveryTaskThatTakesANodeOutOrPutsItInRunsItsHooks(t *testing.T) {
	w := balanced(t, 1)
	m := w.addMachine("win-2")
	w.list(m)
	w.settle()
	w.told("win-2 Join beforeRelease")

	w.ask(m.dnsName(), v1alpha1.ActionReboot, "now")
	w.pass(time.Minute)
	w.settle()
	w.told("win-2 Reboot beforeDrain", "win-2 Reboot beforeRelease")

	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "10m")
	w.await(m.dnsName(), reason.InMaintenance)
	w.told("win-2 Maintenance beforeDrain")
	w.settle()
	w.told("win-2 Maintenance beforeRelease")

	w.edit(nil, m.dnsName())
	w.settle()
	w.told("win-2 Remove beforeDrain")

	w.release("next")
	w.settle()
	w.told("win-1 Upgrade beforeDrain", "win-1 Upgrade beforeRelease")

	w.release("broken")
	w.await("win-1.corp.test", reason.RolledBack)
	w.pass(10 * time.Minute)
	w.told("win-1 Upgrade beforeDrain", "win-1 Rollback beforeRelease")
}

func TestAWebhookThatSaysNotYetHoldsTheCordonThroughAChangeOfLeader(t *testing.T) {
	w := balanced(t, 1)
	m := w.machines[0]
	w.balancer.notYet = "beforeDrain"
	w.release("next")
	w.await(m.dnsName(), reason.AwaitingHook)
	w.pass(time.Minute)
	w.restartWatcher()
	w.pass(time.Minute)
	w.unharmed(m)
	if s := w.status(m.dnsName()); s.Operation != nil || !strings.Contains(s.Message, "beforeDrain hook lb") {
		w.fatalf("the wait holds a worker, or does not name its hook")
	}
	w.balancer.notYet = ""
	w.settle()
	w.told("win-1 Upgrade beforeDrain", "win-1 Upgrade beforeRelease")
}

func TestANodeThatIsGivenBackIsPutInTheBalancerAgain(t *testing.T) {
	for name, callOff := range map[string]func(*world){
		"a blocked drain": func(w *world) {
			w.pinned["win-1"] = true
			w.balancer.notYet = ""
		},
		"a timeout": func(*world) {},
		"a pause": func(w *world) {
			metav1.SetMetaDataAnnotation(&w.pool().ObjectMeta, string(v1alpha1.ActionPause), "true")
		},
		"a skip": func(w *world) { w.ask("win-1.corp.test", v1alpha1.ActionSkip, "now") },
	} {
		t.Run(name, func(t *testing.T) {
			w := balanced(t, 1)
			w.balancer.notYet = "beforeDrain"
			w.release("next")
			w.until("the request", func() bool { return len(w.balancer.requests) > 0 })
			callOff(w)
			w.until("the end of the task", func() bool { return w.status("win-1.corp.test").Task == nil })
			w.told("win-1 Upgrade beforeDrain", "win-1 Restore beforeRelease")
			if w.nodes["win-1"].Spec.Unschedulable {
				w.fatalf("the node stays cordoned")
			}
		})
	}
}

func TestARemovalThatIsCalledOffPutsTheNodeInTheBalancerAgain(t *testing.T) {
	w := balanced(t, 2)
	m := w.machines[1]
	w.balancer.notYet = "beforeDrain"
	w.edit(nil, m.dnsName())
	w.until("the request", func() bool { return len(w.balancer.requests) > 0 })
	w.list(m)
	w.pass(time.Minute)
	w.settle()
	w.told("win-2 Remove beforeDrain", "win-2 Restore beforeRelease")
	w.unharmed(m)
}

func TestAFailingHookStopsARolloutAtTheCanary(t *testing.T) {
	for _, event := range []string{"beforeDrain", "beforeRelease"} {
		t.Run(event, func(t *testing.T) {
			w := balanced(t, 3)
			before := w.target().RevisionName()
			w.balancer.refuses = event
			w.release("next")
			w.pass(time.Hour)
			if w.pool().Status.Reason != reason.RolloutHalted {
				w.fatalf("the pool shows %q", w.pool().Status.Reason)
			}
			canary, _, _ := strings.Cut(w.balancer.requests[0], " ")
			w.shows(canary+".corp.test", reason.HookFailed)
			for _, m := range w.machines {
				if m.plan.GetRevision() != before {
					w.fatalf("%s is on the new revision", m.name)
				}
				if m.name != canary || event == "beforeDrain" {
					w.unharmed(m)
				}
			}
			if w.nodes[canary].Spec.Unschedulable != (event == "beforeRelease") {
				w.fatalf("only a node whose beforeRelease hook fails stays cordoned")
			}
			w.balancer.refuses = ""
			w.ask(canary+".corp.test", v1alpha1.ActionRetry, "now")
			w.settle()
		})
	}
}

func TestAnApprovalCountsOnceAndOnlyWhileItIsWaitedFor(t *testing.T) {
	w := balanced(t, 1, approvalHook)
	m := w.machines[0]
	w.ask(m.dnsName(), v1alpha1.ActionApprove, "board")
	w.pass(time.Minute)
	for _, release := range []string{"a", "b"} {
		w.release(release)
		w.await(m.dnsName(), reason.AwaitingApproval)
		w.ask(m.dnsName(), v1alpha1.ActionApprove, "board/another-run")
		w.restartWatcher()
		w.pass(time.Hour)
		w.shows(m.dnsName(), reason.AwaitingApproval)
		w.told()
		w.ask(m.dnsName(), v1alpha1.ActionApprove, "board")
		w.settle()
		w.told("win-1 Upgrade beforeDrain", "win-1 Upgrade beforeRelease")
	}
}

func TestAFailingHookHoldsARemovalUntilItIsAbandoned(t *testing.T) {
	w := balanced(t, 2)
	m := w.machines[1]
	w.balancer.refuses = "beforeDrain"
	w.edit(nil, m.dnsName())
	w.await(m.dnsName(), reason.HookFailed)
	w.pass(20 * time.Minute)
	w.shows(m.dnsName(), reason.HookFailed)
	w.unharmed(m)
	w.ask(m.dnsName(), v1alpha1.ActionAbandon, "now")
	w.until("the removal", func() bool { return w.hosts[m.dnsName()] == nil })
}

func TestRandomHistoriesWithHooksLeaveJustTheServingNodesInTheBalancer(t *testing.T) {
	for seed := range uint64(*seeds / 30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, 3)
			for _, pool := range []string{v1alpha1.DefaultPool, otherPool} {
				w.editNamedPool(pool, func(spec *v1alpha1.PoolSpec) {
					spec.Hooks = v1alpha1.Hooks{BeforeDrain: []v1alpha1.Hook{balancerHook}, BeforeRelease: []v1alpha1.Hook{balancerHook}}
				})
			}
			w.checkHistory(seed, func(m *machine) {
				w.meddle(m)
				// A host whose pool was missing is removed under the one that heal makes, which has no hooks.
				for key, entry := range w.data {
					if strings.Contains(entry, "mistyped") {
						w.data[key] = goodEntry
					}
				}
			})
			for _, m := range w.machines {
				if serves := w.nodes[m.name] != nil; w.balancer.members[m.name] != serves {
					w.fatalf("%s serves: %t, yet the balancer was told %q", m.name, serves, w.balancer.requests)
				}
			}
		})
	}
}

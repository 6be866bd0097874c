package modeltest

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func (w *world) cordoned() (count int) {
	for _, n := range w.nodes {
		if n.Spec.Unschedulable {
			count++
		}
	}
	return count
}

// rollOut settles the fleet, and returns the most nodes that were out before and after the first one was done.
func (w *world) rollOut() (canary, rest int) {
	w.tick(0)
	w.until("the rollout", func() bool {
		if w.pool().Status.Updated == 0 {
			canary = max(canary, w.cordoned())
		}
		rest = max(rest, w.cordoned())
		return w.settled()
	})
	return canary, rest
}

func TestTheCanaryGoesAloneAndThenThePercentageAppliesAlsoToARevert(t *testing.T) {
	w := joined(t, 10)
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.MaxUnavailable = new(intstr.FromString("35%")) })
	for _, release := range []string{"a", "b", "a"} {
		w.release(release)
		if canary, rest := w.rollOut(); canary != 1 || rest != 3 {
			w.fatalf("release %s took out %d nodes at first and %d at most, want 1 and 3", release, canary, rest)
		}
	}
}

func TestAFailedCanaryHaltsWhateverMaxFailuresSaysAndNewHostsJoinOnTheOldRevision(t *testing.T) {
	w := joined(t, 3)
	good := w.target().RevisionName()
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.MaxFailures = 5 })
	w.release("broken")
	w.await(w.machines[1].dnsName(), reason.RolloutHalted)
	late := w.addMachine("win-4")
	w.list(late)
	w.pass(time.Hour)
	w.shows(w.machines[0].dnsName(), reason.RolledBack)
	w.unharmed(w.machines[1:]...)
	if late.plan.GetRevision() != good || w.cordoned() > 0 {
		w.fatalf("the late host runs %s, want %s, with no cordon left", late.plan.GetRevision(), good)
	}
}

func TestMaxFailuresLetsARolloutGoOnPastOneBadHost(t *testing.T) {
	for tolerated, wantUpdated := range []int32{1, 3} {
		t.Run("", func(t *testing.T) {
			w := joined(t, 4)
			w.editPool(func(spec *v1alpha1.PoolSpec) {
				spec.Rollout.MaxFailures = int32(tolerated)
			})
			w.machines[1].chokesOn = "next"
			w.release("next")
			w.pass(2 * time.Hour)
			if s := w.pool().Status; s.Updated != wantUpdated || s.Failed != 1 {
				w.fatalf("%d hosts updated and %d failed, want %d and 1", s.Updated, s.Failed, wantUpdated)
			}
		})
	}
}

func TestResumeTriesTheFailedHostAgain(t *testing.T) {
	w := joined(t, 2)
	w.machines[0].chokesOn = "next"
	w.release("next")
	w.await(w.machines[1].dnsName(), reason.RolloutHalted)
	w.machines[0].chokesOn = ""
	w.pass(time.Hour)
	w.shows(w.machines[0].dnsName(), reason.RolledBack)
	w.pool().Annotations = map[string]string{string(v1alpha1.ActionResume): "now"}
	w.settle()
}

func TestAKubeletThatDiesDuringTheSoakIsRolledBack(t *testing.T) {
	w := joined(t, 1)
	m, good := w.machines[0], w.target().RevisionName()
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.MinReadySeconds = new(int32(40)) })
	w.release("next")
	w.until("the soak", func() bool { task := w.status(m.dnsName()).Task; return task != nil && task.Step == v1alpha1.StepSoak })
	m.chokesOn = "next"
	w.until("the rollback", func() bool {
		s := w.status(m.dnsName())
		return s.Reason == reason.RolledBack && s.Phase == v1alpha1.PhaseReady
	})
	if m.plan.GetRevision() != good {
		w.fatalf("the host runs %s, want %s", m.plan.GetRevision(), good)
	}
}

func TestDisruptionWaitsForTheWindowInItsTimeZone(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.editPool(func(spec *v1alpha1.PoolSpec) {
		spec.Rollout.Windows = []v1alpha1.Window{{Days: []string{"Mon"}, Start: "22:30", End: "02:00", TimeZone: "Asia/Tokyo"}}
	})
	w.release("next")
	w.await(m.dnsName(), reason.AwaitingWindow)
	w.until("the window", func() bool { return len(m.suffered) > 0 })
	if got := w.now.Format("15:04"); got != "13:30" {
		w.fatalf("the node was cordoned at %s UTC, want 13:30", got)
	}
}

func TestAPausedPoolStagesButDrainsNothing(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.Paused = true })
	w.release("next")
	w.pass(time.Hour)
	w.shows(m.dnsName(), reason.RolloutPaused)
	w.unharmed(m)
	if !m.staged[w.target().RevisionName()] {
		w.fatalf("the revision was not staged")
	}
}

func TestADeadNodeUsesUpTheBudgetUntilItIsSkipped(t *testing.T) {
	w := joined(t, 2)
	dead, live := w.machines[0], w.machines[1]
	dead.off = true
	w.pass(2 * time.Minute)
	w.release("next")
	w.pass(time.Hour)
	w.shows(live.dnsName(), reason.BudgetExhausted)
	w.unharmed(live)

	w.ask(dead.dnsName(), v1alpha1.ActionSkip, "now")
	w.until("the live host's upgrade", func() bool { return w.pool().Status.Updated == 1 })
	dead.powerOn(w.now)
	w.await(dead.dnsName(), reason.Skipped)
	w.ask(dead.dnsName(), v1alpha1.ActionRetry, "now")
	w.settle()
}

func TestAnHourLongPatchRebootDoesNotHaltThePool(t *testing.T) {
	w := joined(t, 2)
	for _, m := range w.machines {
		m.pendingReboots, m.bootTakes = 1, 50*time.Minute
	}
	w.pass(time.Hour)
	w.unharmed(w.machines...)

	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Reboot.WhenPending = true })
	w.until("both reboots", func() bool {
		if w.cordoned() > 1 || w.pool().Status.Failed > 0 {
			w.fatalf("two nodes are out, or a slow boot counted as a failure")
		}
		return w.machines[1].boots+w.machines[0].boots == 2 && w.settled()
	})
}

func TestAHostLeftOnABrokenRevisionTakesTheNextOne(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.release("broken")
	w.until("the rollback", func() bool {
		task := w.status(m.dnsName()).Task
		return task != nil && task.Kind == v1alpha1.TaskRollback
	})
	// The rollback never reaches the host, and a removal that is then called off takes its place.
	w.dns[m.dnsName()] = nil
	w.edit(nil, m.dnsName())
	w.pass(time.Minute)
	w.list(m)
	w.dns[m.dnsName()] = m
	w.pass(time.Hour)

	w.release("mended")
	w.settle()
}

func TestAHostThatBootsSeveralTimesForOnePatchIsCordonedOnce(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	m.pendingReboots, m.bootTakes = 1, 12*time.Minute
	w.editPool(func(spec *v1alpha1.PoolSpec) {
		spec.Reboot.WhenPending, spec.Rollout.MinReadySeconds = true, new(int32(120))
	})
	for boots := 1; boots < 3; boots++ {
		w.until("the host to answer after its boot", func() bool {
			task := w.status(m.dnsName()).Task
			return m.boots == boots && !m.off && task != nil && task.Step == v1alpha1.StepSoak
		})
		m.off, m.bootsAt = true, w.now.Add(m.bootTakes)
	}
	w.until("the last boot", func() bool {
		if w.pool().Status.Failed > 0 || w.status(m.dnsName()).Failure != nil {
			w.fatalf("a further boot counted as a failure")
		}
		return m.boots == 3 && w.settled()
	})
	w.suffered(m, "cordon for Reboot", "reboot")
}

func TestRebootsThatWindowsKeepsAskingForAreCapped(t *testing.T) {
	w := joined(t, 1)
	patched, fresh := w.machines[0], w.addMachine("win-2")
	patched.pendingReboots, fresh.featureReboots = 100, 100
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Reboot.WhenPending = true })
	w.list(fresh)
	w.pass(3 * time.Hour)
	for _, m := range w.machines {
		w.shows(m.dnsName(), reason.RebootLimit)
		if m.boots != 3 {
			w.fatalf("%s booted %d times, want 3", m.name, m.boots)
		}
	}
	fresh.featureReboots = 1
	w.ask(fresh.dnsName(), v1alpha1.ActionRetry, "now")
	w.until("the join", func() bool { return w.status(fresh.dnsName()).Phase == v1alpha1.PhaseReady })
}

func TestMaintenanceEndsByItselfAtItsDeadline(t *testing.T) {
	w := joined(t, 2)
	m := w.machines[0]
	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "1h")
	w.await(m.dnsName(), reason.InMaintenance)
	w.ask(w.machines[1].dnsName(), v1alpha1.ActionReboot, "now")
	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "an hour")
	w.pass(55 * time.Minute)
	w.shows(w.machines[1].dnsName(), reason.AwaitingSlot)

	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "1h")
	w.settle()
	if _, there := w.hosts[m.dnsName()].Annotations[string(v1alpha1.ActionMaintenance)]; there || !slices.Contains(w.machines[1].suffered, "reboot") {
		w.fatalf("the annotation is still there, or the other host did not get the slot")
	}
}

func TestASettledFleetIsNotWrittenTo(t *testing.T) {
	w := joined(t, 3)
	w.pass(time.Minute)
	before := w.writes
	w.pass(time.Hour)
	if w.writes != before {
		w.fatalf("%d writes in an idle hour", w.writes-before)
	}
}

package modeltest

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// withSickHost returns a fleet whose first host answers, but whose kubelet dies on every release whose name ends in "-next".
func withSickHost(t *testing.T, count, budget int) (*world, *machine) {
	w := joined(t, count)
	w.release("first-next")
	w.settle()
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.MaxUnavailable = new(intstr.FromInt(budget)) })
	for _, m := range w.machines {
		m.suffered = nil
	}
	sick := w.machines[0]
	sick.chokesOn = "-next"
	w.await(sick.dnsName(), reason.NodeNotReady)
	return w, sick
}

func TestANodeThatIsNotReadyIsNotTheCanary(t *testing.T) {
	w, sick := withSickHost(t, 3, 1)
	w.release("second-next")
	w.pass(time.Hour)
	w.unharmed(w.machines...)
	w.shows(sick.dnsName(), reason.NodeNotReady)
	if s := w.pool().Status; s.Reason != reason.BudgetExhausted || !strings.Contains(s.Message, sick.dnsName()) {
		w.fatalf("the pool shows %s: %s", s.Reason, s.Message)
	}
}

func TestAnUnhealthyHostGoesFirstIfItIsAskedTo(t *testing.T) {
	w, sick := withSickHost(t, 2, 1)
	w.release("cure")
	w.ask(sick.dnsName(), v1alpha1.ActionReconfigure, "now")
	w.settle()
}

func TestAPoolWhoseNodesAreAllDownTakesTheCure(t *testing.T) {
	w, _ := withSickHost(t, 2, 1)
	w.machines[1].chokesOn = "-next"
	w.await(w.machines[1].dnsName(), reason.NodeNotReady)
	w.release("cure")
	w.settle()
}

func TestCorrectingAPoolEndsTheWaitOfTheHostThatIsTryingTheBadEdit(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.release(podlessRelease)
	w.awaitStep(m, v1alpha1.StepTestPod)
	corrected := w.now
	w.release("mended")
	w.settle()
	if took := w.now.Sub(corrected); took > 4*time.Minute {
		w.fatalf("the node was out for %s after the correction", took)
	}
}

func TestAnAbandonedHostThatRegistersAgainShowsOnThePool(t *testing.T) {
	w := joined(t, 3)
	m := w.machines[0]
	m.off = true
	w.edit(nil, m.dnsName())
	w.await(m.dnsName(), reason.RemovalBlocked)
	w.pass(2 * time.Minute)
	w.ask(m.dnsName(), v1alpha1.ActionAbandon, "true")
	w.until("the removal", func() bool { return w.hosts[m.dnsName()] == nil })
	w.pass(time.Minute)
	if got := w.pool().Status.Reason; got != "" {
		w.fatalf("the pool shows %s while the host is off", got)
	}

	m.powerOn(w.now)
	w.pass(time.Minute)
	if s := w.pool().Status; s.Reason != reason.NodeUnlisted || !strings.Contains(s.Message, m.name) {
		w.fatalf("the pool shows %q: %s", s.Reason, s.Message)
	}
	w.list(m)
	w.settle()
	w.pass(time.Minute)
	if got := w.pool().Status.Reason; got != "" {
		w.fatalf("the pool still shows %s", got)
	}
}

func TestAFaultThatAHostHadBeforeARolloutDoesNotHaltItAndKeepsItsAlert(t *testing.T) {
	w, sick := withSickHost(t, 4, 2)
	downSince := w.status(sick.dnsName()).Since
	w.release("second-next")
	for end := w.now.Add(time.Hour); w.now.Before(end); w.step() {
		if s := w.status(sick.dnsName()); s.Phase != v1alpha1.PhaseNotReady || !s.Since.Equal(downSince) {
			w.fatalf("the node that is down has been %s since %s", s.Phase, s.Since)
		}
		if s := w.pool().Status; s.Failed > 0 || s.Updated == 0 && s.Revision == w.target().RevisionName() && len(sick.suffered) > 0 {
			w.fatalf("the node that is down went first, or its failure counts: %+v", s)
		}
	}
	w.shows(sick.dnsName(), reason.ServiceFailed)
	if s := w.pool().Status; s.Updated != 3 {
		w.fatalf("%d hosts are updated, want 3", s.Updated)
	}

	sick.chokesOn = ""
	w.settle()
}

func TestARebootThatFailedBeforeARolloutHoldsRebootsButNotUpgrades(t *testing.T) {
	w := joined(t, 3)
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Rollout.MaxUnavailable = new(intstr.FromInt(3)) })
	lost, asked, other := w.machines[0], w.machines[1], w.machines[2]
	lost.bootTakes = 24 * time.Hour
	w.ask(lost.dnsName(), v1alpha1.ActionReboot, "now")
	w.await(lost.dnsName(), reason.RebootTimeout)
	w.ask(asked.dnsName(), v1alpha1.ActionReboot, "now")
	w.pass(time.Minute)

	w.release("next")
	w.pass(time.Hour)
	w.suffered(other, "cordon for Upgrade")
	w.unharmed(asked)
	w.shows(asked.dnsName(), reason.RolloutHalted)
}

func TestAHostThatRanNoPodGoesFirstIfItLeavesNoSlotForACanary(t *testing.T) {
	w := joined(t, 2)
	m := w.machines[0]
	m.podsFail = true
	w.release("next")
	w.until("a rollback that runs no pod", func() bool {
		s := w.status(m.dnsName())
		return s.Task != nil && s.Task.Kind == v1alpha1.TaskRollback && s.Reason == reason.TestPodFailed
	})
	w.release("final")
	w.until("the end of the rollback", func() bool {
		task := w.status(m.dnsName()).Task
		return task == nil || task.Kind != v1alpha1.TaskRollback
	})
	m.podsFail = false
	w.settle()
}

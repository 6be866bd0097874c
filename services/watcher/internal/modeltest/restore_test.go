package modeltest

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

func TestAServingHostThatARestoredListLacksWaitsForConfirmation(t *testing.T) {
	w := joined(t, 4)
	late := w.machines[3]
	w.listUID = "restored"
	w.edit(nil, late.dnsName())
	w.pass(time.Hour)
	w.shows(late.dnsName(), reason.AwaitingConfirmation)
	w.unharmed(w.machines...)

	// An entry that is deleted from the restored list is a decision.
	w.edit(nil, w.machines[0].dnsName())
	w.until("the removal", func() bool { return w.nodes[w.machines[0].name] == nil })
	w.ask(late.dnsName(), v1alpha1.ActionConfirmRemoval, "yes")
	w.settle()
}

func TestAHostStillWaitsIfTheListComesBackWithoutItAfterItWasMissed(t *testing.T) {
	w := joined(t, 4)
	late := w.machines[3]
	for _, m := range w.machines {
		w.edit(nil, m.dnsName())
	}
	w.await(late.dnsName(), reason.AwaitingConfirmation)
	w.listUID = "restored"
	w.list(w.machines[:3]...)
	w.pass(time.Hour)
	w.shows(late.dnsName(), reason.AwaitingConfirmation)
	w.unharmed(w.machines...)
}

func TestAHostThatIsMadeAgainFromItsEntryKeepsItsLabelsTaintsAndMaintenance(t *testing.T) {
	for _, hostIsOff := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			taint := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
			spec := &w.hosts[m.dnsName()].Spec
			spec.Labels, spec.Taints = map[string]string{"rack": "7"}, []corev1.Taint{taint}
			w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "3h")
			w.pass(time.Hour)

			delete(w.hosts, m.dnsName())
			m.off = hostIsOff
			w.checkHeld(m, 10*time.Minute)
			m.powerOn(w.now)
			w.checkHeld(m, 100*time.Minute)
			if h := w.hosts[m.dnsName()]; h.Spec.Labels["rack"] != "7" || !slices.Contains(h.Spec.Taints, taint) {
				w.fatalf("the host came back as %+v", h.Spec)
			}
			w.pass(15 * time.Minute)
			if !w.settled() {
				w.fatalf("the maintenance did not end at its time")
			}
		})
	}
}

func TestARebuiltMachinesNodeKeepsAnAdministratorsCordon(t *testing.T) {
	w := joined(t, 1)
	old := w.machines[0]
	w.nodes[old.name].Spec.Unschedulable = true
	rebuilt := w.addMachine(old.name)
	old.off, w.dns[old.dnsName()] = true, rebuilt
	w.await(old.dnsName(), reason.HostKeyChanged)
	w.pass(time.Hour)

	w.ask(old.dnsName(), v1alpha1.ActionTrust, nodes.Fingerprint(rebuilt.key))
	w.pass(time.Hour)
	if n := w.nodes[old.name]; w.machineOf(old.name) != rebuilt || !n.Spec.Unschedulable || nodes.CordonedByUs(n) || w.pods[old.name] {
		w.fatalf("the new Node has %+v", n.Spec)
	}
	w.uncordon(rebuilt)
	w.pass(time.Hour)
	if w.cordoned() > 0 {
		w.fatalf("the administrator cannot lift the cordon")
	}
}

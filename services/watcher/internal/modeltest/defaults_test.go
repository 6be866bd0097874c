package modeltest

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestMaintenanceWithNoEndIsHeldUntilItIsTakenOff(t *testing.T) {
	for name, meanwhile := range map[string]func(*world, *machine){
		"untouched": func(*world, *machine) {},
		"restored":  func(w *world, m *machine) { delete(w.hosts, m.dnsName()) },
		"mistyped":  func(w *world, m *machine) { w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "all night") },
	} {
		t.Run(name, func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "true")
			w.await(m.dnsName(), reason.InMaintenance)
			meanwhile(w, m)
			w.checkHeld(m, 5*time.Hour)
			w.restartWatcher()
			w.checkHeld(m, time.Minute)
			w.shows(m.dnsName(), reason.MaintenanceOverdue)

			delete(w.hosts[m.dnsName()].Annotations, string(v1alpha1.ActionMaintenance))
			w.settle()
		})
	}
}

func TestAPoolThatLostItsRevisionsIsNotRolled(t *testing.T) {
	for statusesToo, want := range map[bool]reason.Code{false: reason.RevisionMissing, true: reason.HostAhead} {
		t.Run("", func(t *testing.T) {
			w := joined(t, 2)
			clear(w.secrets)
			if statusesToo {
				w.restore()
			}
			w.pool().Spec.Payload.PauseImage = "registry.test/another-default"
			w.restartWatcher()
			w.pass(time.Hour)
			w.shows(w.machines[0].dnsName(), want)
			w.unharmed(w.machines...)
		})
	}
}

func TestATaskEndsWhenItsHostHasGoneBackToWMCO(t *testing.T) {
	w := underWMCO(t, 1, 1)
	m := w.machines[0]
	w.startMigration(m)
	w.runWMCO(false)
	w.settle()
	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "true")
	w.await(m.dnsName(), reason.InMaintenance)

	m.revert(w)
	delete(w.hosts[m.dnsName()].Annotations, string(v1alpha1.ActionMaintenance))
	w.settle()
}

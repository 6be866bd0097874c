package modeltest

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestARebootGivesAFailedScriptOneMoreRunAndDoesNotReleaseTheNode(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.setScripts("fail")
	w.awaitScript(m)
	w.restore()
	w.await(m.dnsName(), reason.ScriptFailed)
	boots := m.boots
	w.ask(m.dnsName(), v1alpha1.ActionReboot, "now")
	w.pass(2 * time.Hour)
	w.ranScripts(m, "fail", "fail", "fail")
	if m.boots != boots+1 || w.cordoned() != 1 {
		w.fatalf("%d reboots and %d cordoned nodes, want one of each", m.boots-boots, w.cordoned())
	}
}

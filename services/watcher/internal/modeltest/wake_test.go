package modeltest

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// Nothing that the watcher watches changes when a budget makes room, so only its own wake-up brings the next try.
func TestABlockedDrainIsTriedAgainWithNoOutsideEvent(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.pinned[m.name] = true
	w.ask(m.dnsName(), v1alpha1.ActionReboot, "now")
	w.until("the node to be given back", func() bool {
		s := w.status(m.dnsName())
		return s.Reason == reason.DrainBlocked && s.Task == nil
	})
	w.pinned[m.name] = false
	w.until("the reboot", func() bool { return m.boots == 1 })
}

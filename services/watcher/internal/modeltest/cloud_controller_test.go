package modeltest

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestAJoinWhoseNodeKeepsBeingDeletedSaysSoAndEndsWhenThatStops(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 1)
	m := w.machines[0]
	m.podsFail = true // It keeps the join open.
	w.list(m)
	for range 2 {
		w.until("the test pod", func() bool {
			task := w.status(m.dnsName()).Task
			return task != nil && task.Step == v1alpha1.StepTestPod && w.nodes[m.name] != nil
		})
		delete(w.nodes, m.name)
		w.runWatcher()
	}
	w.await(m.dnsName(), reason.NodeDeleted)
	m.podsFail = false
	w.settle()
	if s := w.status(m.dnsName()); s.Registration != nil || s.Reason != "" {
		w.fatalf("the host is left with %v and reason %q", s.Registration, s.Reason)
	}
}

package modeltest

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// An approval that stayed on record would take the host's next removal past the guard.
func TestALateApprovalToRemoveASettledHostIsDropped(t *testing.T) {
	w := joined(t, 2)
	w.pass(time.Minute)
	w.controller.Resync() // Its full pass finds both hosts settled.
	w.queue.drain()
	w.pool().Status.Removals = []v1alpha1.Slot{{Host: w.machines[0].dnsName(), Task: v1alpha1.TaskRemove, Since: metav1.NewTime(w.now)}}
	w.runWatcher()
	if removals := w.pool().Status.Removals; len(removals) > 0 {
		w.fatalf("the pool still approves %v", removals)
	}
}

package fleet

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
)

func TestAHostPastTheLimitIsRefused(t *testing.T) {
	w := leavingFleet(make([]removalState, inventory.MaxHosts)...)
	for _, h := range w.Hosts {
		h.DeletionTimestamp = nil
	}
	h := &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "one-more"}}
	h.Status.Facts = &v1alpha1.Facts{Hostname: "one-more"}
	w.Hosts = append(w.Hosts, h)
	if got := Evaluate(w).Hosts[h.Name].Refusal; got.Code != reason.TooManyHosts {
		t.Errorf("the host is refused with %v", got)
	}
}

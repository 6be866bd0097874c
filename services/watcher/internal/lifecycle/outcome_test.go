package lifecycle

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestAKeyRotationThatKeepsFailingBacksOff(t *testing.T) {
	v := hostview.New(hostview.Input{Now: time.Now(), Host: new(v1alpha1.WindowsHost), Fleet: new(hostview.FleetResult)})
	v.Outcome = &casementv1.Outcome{Operation: "probe", Failure: &casementv1.Failure{Reason: string(reason.KeyRotationFailed)}}
	for range 4 {
		v.Status.Operation = &v1alpha1.Operation{ID: "probe", Verb: v1alpha1.VerbProbe, ClaimedAt: new(metav1.Now())}
		(&runner{view: v}).recordOutcome()
	}
	if wait := v.Status.Retry.At.Sub(v.Now); wait != 8*time.Second {
		t.Errorf("after four failures it waits %s", wait)
	}
}

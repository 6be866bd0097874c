package steps

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestADrainWaitsForVolumesToBeDetached(t *testing.T) {
	attached := func(v *hostview.View) { v.Volumes = []string{"pv-1"} }
	waiting := func(v *hostview.View) { v.Status.Task.DetachDeadline = new(metav1.NewTime(now.Add(time.Minute))) }
	evicted := succeeded(v1alpha1.VerbDrain)
	for _, step := range []Step{Drain, DrainForRemoval} {
		check(t, step, table{
			"the pods have gone":       {given(attached, evicted), "wait AwaitingVolumeDetach"},
			"still attached":           {given(attached, waiting), "wait AwaitingVolumeDetach"},
			"detached":                 {given(waiting), "done"},
			"out of time":              {given(attached, waiting, after(time.Minute)), "done"},
			"the kubelet is silent":    {given(attached, evicted, nodeIs(corev1.ConditionUnknown)), "done"},
			"a pod has come meanwhile": {given(attached, waiting, withPod), "run Drain"},
		})
	}
	check(t, Reboot, table{"drained again": {given(rebooting, attached, evicted), "wait AwaitingVolumeDetach"}})
	if recorded(Reboot, rebooting, attached, evicted).Task.DetachDeadline == nil {
		t.Error("the wait after a second drain has no end")
	}
	if recorded(Reboot, rebooting, attached, waiting, withPod).Task.DetachDeadline != nil {
		t.Error("a second drain keeps the first one's deadline")
	}
}

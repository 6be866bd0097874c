package steps

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestImages(t *testing.T) {
	has := func(images v1alpha1.ImageFacts) change {
		return func(v *hostview.View) { v.Status.Facts.Images = &images }
	}
	var (
		all      = has(v1alpha1.ImageFacts{Wanted: 2, Present: 2})
		pulling  = has(v1alpha1.ImageFacts{Wanted: 2, Present: 1})
		oneFails = has(v1alpha1.ImageFacts{Wanted: 2, Present: 1, Failed: 1, Reason: reason.ImagePullFailed})
		deleting = has(v1alpha1.ImageFacts{Deleting: true})
	)
	isNew := func(v *hostview.View) { v.Node.Spec.Taints = []corev1.Taint{{Key: v1alpha1.NodeTaintJoining}} }
	edited := func(v *hostview.View) { v.Pool.Live, v.Spec.Images = &plan.Live{}, []string{"app"} }
	check(t, Images, table{
		"the pool has none":                 {given(), "done"},
		"all are there":                     {given(all), "done"},
		"one is on its way":                 {given(pulling, succeeded(v1alpha1.VerbProbe)), "run Probe after a pause"},
		"it takes too long":                 {given(pulling, after(2*time.Hour)), "done"},
		"one fails":                         {given(oneFails), "done"},
		"a private one is still there":      {given(deleting, after(2*time.Hour)), "run Probe"},
		"a new node's takes long":           {given(isNew, pulling, after(2*time.Hour)), "run Probe"},
		"a new node's fails":                {given(isNew, oneFails), "run Probe ImagePullFailed"},
		"and the pool is corrected":         {given(isNew, oneFails, edited), "run Activate ImagePullFailed"},
		"a new node's runtime is down":      {given(isNew, pulling, unhealthy), "run Probe ServiceFailed"},
		"the first is added during a join":  {given(isNew, edited), "run Activate"},
		"the first is added during a drain": {given(edited), "done"},
		"the Node is deleted":               {given(pulling, noNode), "repeat"},
	})
}

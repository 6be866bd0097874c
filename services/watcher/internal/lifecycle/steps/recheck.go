package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Recheck makes sure that the very kubelet that began the soak has lasted through it.
var Recheck = Step{Name: v1alpha1.StepRecheck, Activity: "checking that the node stays healthy", Run: recheck}

func recheck(v *hostview.View) Result {
	switch {
	case v.Spec.MinReady() == 0:
		return done()
	case v.Failed.Found() && v.Succeeded == "":
		return failIfOverdue(v, run(v, v1alpha1.VerbProbe))
	case v.Succeeded != v1alpha1.VerbProbe:
		return run(v, v1alpha1.VerbProbe)
	case runsRevisionHealthily(v) && v.NodeReady() && v.Status.Facts.KubeletStarted.Equal(v.Status.Task.KubeletStarted):
		return done()
	}
	return repeat()
}

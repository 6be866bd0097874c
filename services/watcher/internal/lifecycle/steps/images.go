package steps

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Images waits for the resident agent to pull the pool's images. A new node waits for as long as it takes.
// One that has served goes on without those that fail: no rollback would cure that, and a mistyped name would empty the pool.
var Images = Step{Name: v1alpha1.StepImages, Activity: "pulling images", Run: awaitImages}

func awaitImages(v *hostview.View) Result {
	images := v.Images()
	if v.Node == nil {
		return repeat()
	}
	isNew := nodes.Joining(v.Node)
	// The images of a new node may have changed since its activation.
	outdated := v.LiveIsStale() && (!images.Complete() || !v.HasServed() && isNew && len(v.Spec.Images) > 0)
	if images.Complete() && !outdated {
		return done()
	}
	r := poll(v)
	if !v.Status.Facts.Healthy {
		r.Finding = v.ServiceFailed() // With no runtime no pull begins, so none fails.
	}
	r = r.noting(v.ImageFault())
	if outdated {
		r.Operations = run(v, v1alpha1.VerbActivate).Operations
	}
	if isNew || images.Deleting {
		return r
	}
	r.Until = v.Status.Task.StepStartedAt.Add(v.Spec.ImageTimeout() * time.Duration(max(images.Wanted, 1)))
	if !images.Busy() || v.Reached(r.Until) {
		return done()
	}
	return r
}

package steps

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Wait pauses before a refused machine is probed again.
var Wait = Step{Name: v1alpha1.StepWait, Run: wait}

const (
	refusedInterval = 30 * time.Second
	// restingInterval is for a refusal that may last for months, and that the host itself cannot end.
	restingInterval = 10 * time.Minute
)

func wait(v *hostview.View) Result {
	if v.Status.HostID != "" {
		// The fleet pass must first count a node that exists already.
		return Result{Outcome: Done, Yield: v.Node != nil || v.Status.AdoptedNode != "" || v.Host.Leaving()}
	}
	refusal := v.Fleet.Refusal
	interval := refusedInterval
	if refusal.Code == reason.Duplicate || refusal.Code == reason.AwaitingMigration {
		interval = restingInterval
	}
	until := v.Status.Task.StepStartedAt.Add(interval)
	if !refusal.Found() || v.Status.ObservedGeneration != v.Host.Generation || v.Reached(until) {
		return repeat()
	}
	return Result{Until: until, Finding: refusal}
}

package testpod

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/podcheck"
	"github.com/casement-project/casement/services/watcher/internal/pools"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

// dryRunInterval is how old a yes may get while hosts keep starting. It is forgotten as soon as none is about to.
const dryRunInterval = 15 * time.Second

// NoteAdmission sets each pool's Admission from the last dry run.
func (m *Manager) NoteAdmission(targets map[string]*pools.Target) {
	for _, target := range targets {
		if target.Pool.Spec.TestPod.Disabled {
			continue
		}
		answered, err := m.requests.answer(dryRunKey(target))
		target.Admission = pools.Admission{Pending: !answered}
		if err != nil {
			target.Admission.Refusal = reason.TestPodRefused.Findingf("%s", refusal(err))
		}
	}
}

func dryRunKey(target *pools.Target) string {
	return fmt.Sprint("dry run ", target.Pool.UID, "/", target.Pool.Generation, "/", target.RevisionName())
}

// dryRuns has one for each pool in which a host is about to start, so an idle fleet sends none.
func (m *Manager) dryRuns(hosts map[string]*v1alpha1.WindowsHost, view *revisions.View) map[string]call {
	calls := map[string]call{}
	for _, h := range hosts {
		target := pools.Of(view.Pools, h)
		if target == nil || target.Pool.Spec.TestPod.Disabled || !awaitsAdmission(h, target) {
			continue
		}
		revision := cmp.Or(target.Revision, view.Revisions[h.Status.Revision])
		calls[dryRunKey(target)] = call{m.create(target, revision, h, podcheck.NamePrefix+"dry-run", client.DryRunAll), dryRunInterval}
	}
	return calls
}

func awaitsAdmission(h *v1alpha1.WindowsHost, target *pools.Target) bool {
	if task := h.Status.Task; task != nil {
		return task.Kind == v1alpha1.TaskJoin && task.Step == v1alpha1.StepStage && h.Status.Operation == nil
	}
	// A refusal takes the slot away.
	return h.Status.Wants != "" && (target.Admission.Refusal.Found() ||
		slices.ContainsFunc(target.Pool.Status.Slots, func(slot v1alpha1.Slot) bool { return slot.Host == h.Name }))
}

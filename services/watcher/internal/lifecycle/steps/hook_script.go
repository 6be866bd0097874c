package steps

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// scriptGrace lets the host, which ends a script at its timeout, be the one to say so: it has the script's last lines.
const scriptGrace = time.Minute

// stateOfScript asks after the run again and again. The first asking starts it.
func stateOfScript(v *hostview.View, hookRun v1alpha1.HookRun) hookState {
	state := hookState{waiting: run(v, v1alpha1.VerbScript)}
	if v.Retrying(v1alpha1.VerbScript) {
		state.detail = v.Status.Retry.Message
	}
	if v.Succeeded != v1alpha1.VerbScript {
		return state
	}
	switch report := v.Outcome.GetScript(); report.GetState() {
	// A hook reboots nothing, and an installer's 3010 is a success.
	case casementv1.ScriptState_SCRIPT_STATE_SUCCEEDED, casementv1.ScriptState_SCRIPT_STATE_NEEDS_REBOOT:
		return hookState{passed: true}
	case casementv1.ScriptState_SCRIPT_STATE_FAILED:
		return hookState{failure: "the script " + report.GetMessage()}
	}
	state.waiting.Pause = min(max(v.Now.Sub(hookRun.StartedAt.Time)/4, 250*time.Millisecond), 15*time.Second)
	return state
}

// awaitAccess counts a script's time from the next try, since a missing key or jump host is no fault of the hook or the revision.
func awaitAccess(v *hostview.View, hookRun v1alpha1.HookRun, state hookState) Result {
	r := state.waiting.noting(awaitingHook(v, hookRun, state.detail))
	next := metav1.NewTime(v.Status.Retry.At.Truncate(time.Second))
	if !next.After(hookRun.StartedAt.Time) {
		return r
	}
	return r.recording(func(s *v1alpha1.HostStatus) { s.CurrentHook().StartedAt = &next })
}

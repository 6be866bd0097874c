package steps

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

var (
	webhookHook  = v1alpha1.Hook{Name: "lb", Webhook: &v1alpha1.Webhook{URL: "https://lb.test/"}}
	approvalHook = v1alpha1.Hook{Name: "board", Approval: &v1alpha1.Approval{}}
	scriptHook   = v1alpha1.Hook{Name: "flush", Script: "exit 0"}
)

func withHooks(hooks ...v1alpha1.Hook) change {
	return func(v *hostview.View) {
		v.Spec.Hooks = v1alpha1.Hooks{BeforeDrain: hooks, BeforeRelease: hooks}
		v.Pool.Hooks = map[pools.HookKey]*pools.Hook{}
		for _, hook := range hooks {
			v.Pool.Hooks[pools.HookKey{Step: v.Status.Task.Step, Name: hook.Name}] = &pools.Hook{Hook: hook}
		}
	}
}

// during gives the pool one hook, whose run has just begun.
func during(hook v1alpha1.Hook) change {
	return func(v *hostview.View) {
		withHooks(hook)(v)
		v.Status.BeforeReleaseDue = true
		v.Status.Task.Deadline = nil
		v.Status.Task.Hooks = &v1alpha1.HookProgress{Current: &v1alpha1.HookRun{
			Name: hook.Name, Kind: hook.Kind(), ID: "run1", Version: plan.HookVersion(hook), StartedAt: new(metav1.NewTime(now)),
		}}
	}
}

func hooksPassed(v *hostview.View) {
	during(webhookHook)(v)
	v.Status.Task.Hooks = &v1alpha1.HookProgress{Done: []string{webhookHook.Name}}
}

func answered(answer hostview.WebhookAnswer) change {
	return func(v *hostview.View) { v.Webhook = answer }
}

func scriptIs(state casementv1.ScriptState) change {
	return func(v *hostview.View) {
		v.Succeeded = v1alpha1.VerbScript
		v.Outcome = &casementv1.Outcome{Script: &casementv1.ScriptReport{State: state, Message: "exited with code 2: no such file"}}
	}
}

func hookHasFailed(v *hostview.View) {
	v.Status.CurrentHook().Failure = "it answered 403 Forbidden"
	v.Status.CurrentHook().RetryAt = new(metav1.NewTime(now.Add(time.Minute)))
}

func approved(v *hostview.View)    { v.Status.CurrentHook().Approved = true }
func ignoring(v *hostview.View)    { v.Spec.Hooks.BeforeRelease[0].OnFailure = v1alpha1.HookIgnore }
func newLeader(v *hostview.View)   { v.LeadingSince = v.Now }
func secretGone(v *hostview.View)  { v.Pool.Hooks = nil }
func withNoPlan(v *hostview.View)  { v.Status.Facts.Revision = "" }
func neverServed(v *hostview.View) { v.Status.Revision = "" }

var (
	webhookPassed  = answered(hostview.WebhookAnswer{ID: "run1", Passed: true})
	earlierPassed  = answered(hostview.WebhookAnswer{ID: "run0", Passed: true})
	webhookRefused = answered(hostview.WebhookAnswer{ID: "run1", Refused: true, Message: "it answered 403 Forbidden"})
)

// progress spells what a step has recorded of its hooks.
func progress(s *v1alpha1.HostStatus) string {
	var words []string
	if s.Task.Hooks != nil {
		for _, name := range s.Task.Hooks.Done {
			words = append(words, name+" done")
		}
	}
	if run := s.CurrentHook(); run != nil {
		words = append(words, strings.TrimSpace(run.Name+" "+run.ID+" "+run.Failure))
	}
	if s.IgnoredHook != nil {
		words = append(words, "ignored "+s.IgnoredHook.ID)
	}
	return strings.Join(words, ", ")
}

func TestHooksRunInOrderUntilEachPassesOrFails(t *testing.T) {
	moved := v1alpha1.Hook{Name: "lb", Webhook: &v1alpha1.Webhook{URL: "https://new.test/"}}
	for name, c := range map[string]struct {
		given          []change
		want, recorded string
	}{
		"none":            {nil, "done", ""},
		"the first":       {given(withHooks(approvalHook, webhookHook)), "wait AwaitingApproval", "board newid001"},
		"the next":        {given(hooksPassed, withHooks(webhookHook, scriptHook)), "wait AwaitingHook", "lb done, flush newid001"},
		"all passed":      {given(hooksPassed), "done", "lb done"},
		"deleted mid-run": {given(during(webhookHook), withHooks()), "wait", ""},
		"edited mid-run":  {given(during(webhookHook), withHooks(moved), webhookPassed), "wait AwaitingHook", "lb newid001"},

		"no answer yet":        {given(during(webhookHook)), "wait AwaitingHook", "lb run1"},
		"passed":               {given(during(webhookHook), webhookPassed), "wait", "lb done"},
		"another run's answer": {given(during(webhookHook), earlierPassed), "wait AwaitingHook", "lb run1"},
		"refused":              {given(during(webhookHook), webhookRefused), "fail HookFailed", "lb run1 it answered 403 Forbidden"},
		"refused, and ignored": {given(during(webhookHook), webhookRefused, ignoring), "wait", "lb done, ignored run1"},
		"out of time": {
			given(during(webhookHook), after(10*time.Minute)), "fail HookFailed", "lb run1 it did not pass within 10m0s: there was no answer",
		},
		"out of time with no leader": {given(during(webhookHook), after(time.Hour), newLeader), "wait AwaitingHook", "lb run1"},
		"its Secret is gone":         {given(during(webhookHook), secretGone, invalidPool, after(time.Hour)), "wait PoolInvalid", "lb run1"},

		"failed":              {given(during(webhookHook), hookHasFailed), "fail HookFailed", "lb run1 it answered 403 Forbidden"},
		"failed, now ignored": {given(during(webhookHook), hookHasFailed, ignoring), "wait", "lb done, ignored run1"},
		"tried again": {
			given(during(webhookHook), hookHasFailed, after(time.Minute)), "wait HookFailed", "lb newid001 it answered 403 Forbidden",
		},

		"not approved":   {given(during(approvalHook), after(23*time.Hour)), "wait AwaitingApproval", "board run1"},
		"approved":       {given(during(approvalHook), approved), "wait", "board done"},
		"never approved": {given(during(approvalHook), after(24*time.Hour)), "fail HookFailed", "board run1 nobody approved it within 24h0m0s"},
		"approved late":  {given(during(approvalHook), hookHasFailed, approved), "wait", "board done"},

		"a script starts": {given(during(scriptHook)), "run Script AwaitingHook", "flush run1"},
		"it runs": {
			given(during(scriptHook), scriptIs(casementv1.ScriptState_SCRIPT_STATE_RUNNING)), "run Script after a pause AwaitingHook", "flush run1",
		},
		"it succeeds":        {given(during(scriptHook), scriptIs(casementv1.ScriptState_SCRIPT_STATE_SUCCEEDED)), "wait", "flush done"},
		"it exits with 3010": {given(during(scriptHook), scriptIs(casementv1.ScriptState_SCRIPT_STATE_NEEDS_REBOOT)), "wait", "flush done"},
		"it fails": {
			given(during(scriptHook), scriptIs(casementv1.ScriptState_SCRIPT_STATE_FAILED)),
			"fail HookFailed", "flush run1 the script exited with code 2: no such file",
		},
		"its host is lost": {
			given(during(scriptHook), failed(v1alpha1.VerbScript, reason.ConnectionLost, 1)), "run Script AwaitingHook", "flush run1",
		},
		"its host has no plan": {given(withHooks(scriptHook), withNoPlan), "done", ""},
	} {
		check(t, BeforeRelease, table{name: {c.given, c.want}})
		if got := progress(recorded(BeforeRelease, c.given...)); got != c.recorded {
			t.Errorf("%s: recorded %q, want %q", name, got, c.recorded)
		}
	}
}

func TestAScriptHookHasItsWholeTimeOnceTheJumpHostIsBack(t *testing.T) {
	nextTry := now.Add(time.Hour + 5*time.Minute)
	outage := func(code reason.Code) []change {
		return given(during(scriptHook), after(time.Hour), failed(v1alpha1.VerbScript, code, 30), func(v *hostview.View) {
			v.Status.Retry.At = metav1.NewMicroTime(nextTry)
		})
	}
	check(t, BeforeRelease, table{
		"the jump host is down": {outage(reason.JumpHostUnreachable), "run Script AwaitingHook"},
		"the host is down":      {outage(reason.Unreachable), "fail HookFailed"},
	})
	if got := recorded(BeforeRelease, outage(reason.JumpHostUnreachable)...).CurrentHook().StartedAt; !got.Time.Equal(nextTry) {
		t.Errorf("its time counts from %v, want %v", got, nextTry)
	}
}

func TestBeforeDrain(t *testing.T) {
	check(t, BeforeDrain, table{
		"with no hooks it asks nothing of the host": {nil, "done"},
		"after hooks the host is probed again":      {given(hooksPassed), "run Probe"},
		"and then it is done":                       {given(hooksPassed, succeeded(v1alpha1.VerbProbe)), "done"},
	})
	if !recorded(BeforeDrain, withHooks(webhookHook)).BeforeReleaseDue {
		t.Error("a hook starts with no record that beforeRelease must follow")
	}
	for kind, halts := range map[v1alpha1.TaskKind]bool{v1alpha1.TaskUpgrade: true, v1alpha1.TaskReboot: false} {
		s := recorded(BeforeDrain, inTask(kind), during(webhookHook), webhookRefused)
		if s.Deferred == nil || (s.Failure != nil) != halts {
			t.Errorf("%s: a failed hook leaves the back-off %+v and the failure %+v", kind, s.Deferred, s.Failure)
		}
	}
}

func TestBeforeRemoval(t *testing.T) {
	removing, abandon := inTask(v1alpha1.TaskRemove), asked(v1alpha1.ActionAbandon, "now")
	check(t, BeforeRemoval, table{
		"a failure gives nothing back":        {given(removing, during(webhookHook), webhookRefused), "wait HookFailed"},
		"a held removal starts no hook":       {given(removing, withHooks(webhookHook), removalHeld), "wait"},
		"a host that never served needs none": {given(removing, withHooks(approvalHook), neverServed), "done"},
		"abandoned, it waits for nobody":      {given(removing, abandon, withHooks(approvalHook, scriptHook)), "done"},
		"but still calls webhooks":            {given(removing, abandon, withHooks(webhookHook)), "wait AwaitingHook"},
		"unless their Secret is gone":         {given(removing, abandon, withHooks(webhookHook), secretGone, invalidPool), "done"},
	})
}

func TestBeforeRelease(t *testing.T) {
	down := nodeIs(corev1.ConditionUnknown)
	check(t, BeforeRelease, table{
		"a join that has lost its Node starts over": {given(inTask(v1alpha1.TaskJoin), noNode), "repeat"},
		"a node that went down is waited for":       {given(hooksPassed, down), "wait"},
		"until its time is up":                      {given(hooksPassed, down, overdue), "fail NodeNotReady"},
		"one that is given back is not":             {given(inTask(v1alpha1.TaskRestore), hooksPassed, down), "done"},
	})
	if recorded(BeforeRelease, hooksPassed).BeforeReleaseDue {
		t.Error("the hooks are still due after they have run")
	}
}

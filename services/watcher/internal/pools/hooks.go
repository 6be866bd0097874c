package pools

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// HookKey names one of a pool's hooks.
type HookKey struct {
	Step v1alpha1.Step
	Name string
}

// Hook is one that can be run, with what its Secrets hold.
type Hook struct {
	v1alpha1.Hook
	Login plan.WebhookLogin
	// Variables are Env as NAME=value.
	Variables []string
}

// CurrentHook is the one that the host waits for. It is nil if that cannot be run, or has been changed since its run began.
func (t *Target) CurrentHook(s *v1alpha1.HostStatus) *Hook {
	run := s.CurrentHook()
	if t == nil || run == nil || run.StartedAt == nil || run.RetryAt != nil {
		return nil
	}
	if hook := t.Hooks[HookKey{s.Task.Step, run.Name}]; hook != nil && plan.HookVersion(hook.Hook) == run.Version {
		return hook
	}
	return nil
}

// hooks leaves out those that have a fault.
func (r *secretReader) hooks(spec v1alpha1.Hooks) map[HookKey]*Hook {
	usable := map[HookKey]*Hook{}
	for _, step := range []v1alpha1.Step{v1alpha1.StepBeforeDrain, v1alpha1.StepBeforeRelease} {
		list, _ := spec.At(step)
		for _, given := range list {
			faults := len(r.errs)
			hook := &Hook{Hook: given, Login: r.webhookLogin(given.Webhook), Variables: r.scriptEnv(given.Env)}
			if len(r.errs) == faults && plan.ValidateHook(given) == nil {
				usable[HookKey{step, given.Name}] = hook
			}
		}
	}
	return usable
}

func (r *secretReader) webhookLogin(webhook *v1alpha1.Webhook) plan.WebhookLogin {
	if webhook == nil {
		return plan.WebhookLogin{}
	}
	s := r.usable(webhook.Secret)
	if s == nil {
		return plan.WebhookLogin{}
	}
	login, err := plan.SecretData(s.Data).WebhookLogin()
	if err != nil {
		r.failf("the Secret %s %w", s.Name, err)
	}
	return login
}

package admin

import (
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

var hookStepsOf = map[casementv1.Effect][]v1alpha1.Step{
	casementv1.Effect_EFFECT_JOIN:   {v1alpha1.StepBeforeRelease},
	casementv1.Effect_EFFECT_LEAVE:  {v1alpha1.StepBeforeDrain},
	casementv1.Effect_EFFECT_DRAIN:  {v1alpha1.StepBeforeDrain, v1alpha1.StepBeforeRelease},
	casementv1.Effect_EFFECT_REBOOT: {v1alpha1.StepBeforeDrain, v1alpha1.StepBeforeRelease},
}

// hooksFor names the hooks that an effect would run, to follow its detail.
func (c *comparison) hooksFor(h *v1alpha1.WindowsHost, effect casementv1.Effect) string {
	target, result := c.after.targets[h.PoolName()], c.results[h.Name]
	losesNoNode := effect == casementv1.Effect_EFFECT_LEAVE && (!h.HasJoined() || result != nil && result.HandOver)
	if target == nil || losesNoNode {
		return ""
	}
	var detail string
	for _, step := range hookStepsOf[effect] {
		hooks, field := target.Pool.Spec.Hooks.At(step)
		var names []string
		for _, hook := range hooks {
			names = append(names, hook.Name+" ("+string(hook.Kind())+")")
		}
		if len(names) > 0 {
			detail += "; " + field + ": " + strings.Join(names, ", ")
		}
	}
	return detail
}

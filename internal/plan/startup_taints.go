package plan

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// validateStartupTaints refuses one that Casement would put back after its controller has lifted it.
func validateStartupTaints(spec v1alpha1.PoolSpec) error {
	errs := []error{ValidateNodeMarks(nil, spec.StartupTaints)}
	for i, t := range spec.StartupTaints {
		same := func(other corev1.Taint) bool { return other.MatchTaint(&t) }
		switch {
		case slices.ContainsFunc(spec.StartupTaints[:i], same):
			errs = append(errs, fmt.Errorf("taint %q is listed twice", t.Key))
		case slices.ContainsFunc(spec.Taints, same):
			errs = append(errs, fmt.Errorf("taint %q is in spec.taints too, so it could never be lifted", t.Key))
		case !spec.OmitDefaultTaint && same(corev1.Taint{Key: "os", Effect: corev1.TaintEffectNoSchedule}):
			errs = append(errs, errors.New(`taint "os" is kept on each Node unless spec.omitDefaultTaint is set`))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("spec.startupTaints: %w", err)
	}
	return nil
}

func addStartupTaintsPage(pages map[string]page, taints []corev1.Taint) {
	text := ""
	for _, t := range taints {
		text += lines("taint", t.ToString())
	}
	if text != "" {
		pages["startup taints, for nodes that join"] = newPage(text)
	}
}

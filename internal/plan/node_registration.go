package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/casement-project/casement/api/v1alpha1"
)

func (in *Inputs) takeRegistration(r v1alpha1.NodeRegistration) {
	in.Registration.ExternalCloudProvider = r.ExternalCloudProvider
	if len(r.Labels) > 0 { // An empty map must not change the Key.
		in.Registration.Labels = maps.Clone(r.Labels)
	}
}

// registrationLabels continues the kubelet's --node-labels.
func (in Inputs) registrationLabels() string {
	var list strings.Builder
	for _, key := range slices.Sorted(maps.Keys(in.Registration.Labels)) {
		list.WriteString("," + key + "=" + in.Registration.Labels[key])
	}
	return list.String()
}

func (in Inputs) cloudProviderFlags() []string {
	if !in.Registration.ExternalCloudProvider {
		return nil
	}
	return []string{"--cloud-provider=external"}
}

func validateRegistration(r v1alpha1.NodeRegistration) error {
	errs := []error{ValidateNodeMarks(r.Labels, nil)}
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		domain, _, hasDomain := strings.Cut(key, "/")
		reserved := strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
		if hasDomain && reserved && !kubeletapis.IsKubeletLabel(key) {
			errs = append(errs, fmt.Errorf("a kubelet may not set label %q; use spec.labels", key))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("spec.nodeRegistration.labels: %w", err)
	}
	return nil
}

package verbs

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/network/modes"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func validateNetwork(plan *casementv1.Plan) error {
	var errs []error
	for _, address := range plan.GetHostRoutes() {
		if ip, _ := netip.ParseAddr(address); !ip.Is4() {
			errs = append(errs, fmt.Errorf("the host route %q is not an IPv4 address", address))
		}
	}
	if name := plan.GetHostname(); name != "" && !hostnameForm.MatchString(name) {
		errs = append(errs, fmt.Errorf("%q cannot be a host name, which takes up to 63 letters, digits and hyphens", name))
	}
	for _, service := range plan.GetServices() {
		lacksKubelet := service.GetNeed() != casementv1.Need_NEED_UNSPECIFIED && plan.GetKubelet() == nil
		if lacksKubelet || network.IsProxy(service) && plan.GetOverlay() == nil {
			errs = append(errs, fmt.Errorf("%s needs a kubelet or an overlay that is not in the plan", service.GetName()))
		}
	}
	if plan.GetOverlay() != nil {
		errs = append(errs, validateOverlay(plan))
	}
	return errors.Join(errs...)
}

func validateOverlay(plan *casementv1.Plan) error {
	mode, err := modes.Lookup(plan.GetOverlay().GetMode())
	if err != nil {
		return err
	}
	errs := []error{mode.Validate(plan)}
	for _, template := range plan.GetOverlay().GetTemplates() {
		errs = append(errs, winpath.Check(template.GetPath()))
		if source := template.GetCopyOf(); source != "" {
			errs = append(errs, winpath.Check(source))
		}
	}
	return errors.Join(errs...)
}

package agent

import (
	"cmp"
	"errors"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// unmetNeed says what the cluster has yet to bring about before a service can run, in words that follow its name.
func (a *agent) unmetNeed(plan *casementv1.Plan, service *casementv1.Service) error {
	if service.GetNeed() == casementv1.Need_NEED_UNSPECIFIED {
		return nil
	}
	if a.clientCertificate(plan.GetKubelet()) == nil {
		return errors.New("waits for the kubelet's certificate")
	}
	if isProxy(service) {
		return cmp.Or(a.networkUp(plan), a.proxyStandsAside(plan))
	}
	return nil
}

// leftToResident names the services that activation neither starts nor waits for. The cluster may
// take minutes over them, and a new network cuts the connection that waits for the result.
func (a *agent) leftToResident() (names []string) {
	plan := a.state.Active()
	offline := plan.GetOverlay() != nil && a.networkUp(plan) != nil
	for _, service := range plan.GetServices() {
		if service.GetNeed() != casementv1.Need_NEED_UNSPECIFIED && (offline || a.unmetNeed(plan, service) != nil) {
			names = append(names, service.GetName())
		}
	}
	return names
}

package network

import (
	"cmp"
	"errors"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// UnmetNeed says what the cluster has yet to bring about before a service can run, in words that follow its name.
func (r *Reconciler) UnmetNeed(plan *casementv1.Plan, service *casementv1.Service) error {
	if service.GetNeed() == casementv1.Need_NEED_UNSPECIFIED {
		return nil
	}
	if r.applier.ClientCertificate(plan.GetKubelet()) == nil {
		return errors.New("waits for the kubelet's certificate")
	}
	if IsProxy(service) {
		return cmp.Or(r.Up(plan), r.proxyStandsAside(plan))
	}
	return nil
}

// LeftToResident names the services that activation neither starts nor waits for. The cluster may
// take minutes over them, and a new network cuts the connection that waits for the result.
func (r *Reconciler) LeftToResident() (names []string) {
	plan := r.State.Active()
	offline := plan.GetOverlay() != nil && r.Up(plan) != nil
	for _, service := range plan.GetServices() {
		if service.GetNeed() != casementv1.Need_NEED_UNSPECIFIED && (offline || r.UnmetNeed(plan, service) != nil) {
			names = append(names, service.GetName())
		}
	}
	return names
}

// BeforeStart implements supervise.Preconditions.
func (r *Reconciler) BeforeStart(plan *casementv1.Plan, service *casementv1.Service) error {
	if err := r.UnmetNeed(plan, service); err != nil || !IsProxy(service) {
		return err
	}
	return r.beforeProxyStarts(plan)
}

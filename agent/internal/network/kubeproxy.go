package network

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

var errNoLoadBalancer = errors.New("has made no load balancer in HNS: its log says whether it may list Services and EndpointSlices")

// IsProxy knows kube-proxy as the one service that needs the network.
func IsProxy(service *casementv1.Service) bool {
	return service.GetNeed() == casementv1.Need_NEED_NETWORK
}

func findProxy(plan *casementv1.Plan) *casementv1.Service {
	if i := slices.IndexFunc(plan.GetServices(), IsProxy); i >= 0 {
		return plan.GetServices()[i]
	}
	return nil
}

// ProxyHealth asks HNS, since kube-proxy's own health endpoint says 200 whatever has become of its work.
func (r *Reconciler) ProxyHealth(plan *casementv1.Plan) error {
	ids, err := LoadBalancers(r.HNS, plan.GetOverlay().GetNetwork())
	if err != nil {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	if !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(r.State.Proxy.Outdated, id) }) {
		return errNoLoadBalancer
	}
	return nil
}

// beforeProxyStarts notes the load balancers that kube-proxy will delete as it starts, so that they do not pass for its work.
func (r *Reconciler) beforeProxyStarts(plan *casementv1.Plan) error {
	ids, err := LoadBalancers(r.HNS, plan.GetOverlay().GetNetwork())
	if err != nil {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	r.State.Proxy = state.Proxy{Outdated: ids}
	if err := r.Save(); err != nil {
		r.Log.Warn("cannot record the load balancers", "error", err) // A full disk must not keep Services down.
	}
	return nil
}

// ReconcileProxy stops a kube-proxy that has a rival or has lost its load balancers, which it would not make again.
// It reports whether there is nothing to wait for.
func (r *Reconciler) ReconcileProxy(ctx context.Context, plan *casementv1.Plan) (settled bool, err error) {
	name := findProxy(plan).GetName()
	uptime := r.supervisor.Uptime(name)
	if uptime == 0 || r.RepairPaused() {
		return true, nil
	}
	if r.proxyStandsAside(plan) != nil {
		return false, r.supervisor.StopBecause(ctx, name, "because another kube-proxy runs")
	}
	_, run, err := r.supervisor.Observe(name)
	if err != nil {
		return false, err
	}
	switch err := r.ProxyHealth(plan); {
	case err == nil:
		r.State.Proxy = state.Proxy{WorkingSince: run.Started}
		return true, r.Save()
	case !errors.Is(err, errNoLoadBalancer):
		return false, fmt.Errorf("%s %w", name, err)
	case r.State.Proxy.WorkingSince.Equal(run.Started) || uptime > networkPatience:
		return false, r.supervisor.StopBecause(ctx, name, "which has no load balancer in HNS")
	}
	return false, nil
}

// proxyStandsAside keeps a host from having two kube-proxies, each of which would delete the other's load balancers.
func (r *Reconciler) proxyStandsAside(plan *casementv1.Plan) error {
	mode, err := r.mode(plan.GetOverlay().GetMode())
	if err != nil {
		return err
	}
	if rival, _ := r.rivalProxy(); rival != nil && !mode.Tolerates(*rival) {
		return fmt.Errorf("stays stopped while %s runs: remove that one, or set the pool's network.mode to external", rival.Name)
	}
	return nil
}

// rivalProxy returns a running kube-proxy that is not Casement's, or nil.
func (r *Reconciler) rivalProxy() (*Finding, error) {
	processes, err := r.foreignNetworkProcesses()
	if i := slices.IndexFunc(processes, func(f Finding) bool { return IsKubeProxy(f.Name) }); i >= 0 {
		return &processes[i], nil
	}
	return nil, err
}

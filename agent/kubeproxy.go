package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

var errNoLoadBalancer = errors.New("has made no load balancer in HNS: its log says whether it may list Services and EndpointSlices")

// isProxy knows kube-proxy as the one service that needs the network.
func isProxy(service *casementv1.Service) bool {
	return service.GetNeed() == casementv1.Need_NEED_NETWORK
}

func findProxy(plan *casementv1.Plan) *casementv1.Service {
	if i := slices.IndexFunc(plan.GetServices(), isProxy); i >= 0 {
		return plan.GetServices()[i]
	}
	return nil
}

// proxyHealth asks HNS, since kube-proxy's own health endpoint says 200 whatever has become of its work.
func (a *agent) proxyHealth(plan *casementv1.Plan) error {
	ids, err := network.LoadBalancers(a.HNS, plan.GetOverlay().GetNetwork())
	if err != nil {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	if !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(a.state.Proxy.Outdated, id) }) {
		return errNoLoadBalancer
	}
	return nil
}

// beforeProxyStarts notes the load balancers that kube-proxy will delete as it starts, so that they do not pass for its work.
func (a *agent) beforeProxyStarts(plan *casementv1.Plan) error {
	ids, err := network.LoadBalancers(a.HNS, plan.GetOverlay().GetNetwork())
	if err != nil {
		return fmt.Errorf("waits for HNS: %w", err)
	}
	a.state.Proxy = state.Proxy{Outdated: ids}
	if err := a.save(); err != nil {
		a.log.Warn("cannot record the load balancers", "error", err) // A full disk must not keep Services down.
	}
	return nil
}

// followProxy stops a kube-proxy that has a rival or has lost its load balancers, which it would not make again.
// It reports whether there is nothing to wait for.
func (a *agent) followProxy(ctx context.Context, plan *casementv1.Plan) (settled bool, err error) {
	name := findProxy(plan).GetName()
	uptime := a.uptime(name)
	if uptime == 0 || a.repairPaused() {
		return true, nil
	}
	if a.proxyStandsAside(plan) != nil {
		return false, a.stopBecause(ctx, name, "because another kube-proxy runs")
	}
	_, run, err := a.observe(name)
	if err != nil {
		return false, err
	}
	switch err := a.proxyHealth(plan); {
	case err == nil:
		a.state.Proxy = state.Proxy{WorkingSince: run.Started}
		return true, a.save()
	case !errors.Is(err, errNoLoadBalancer):
		return false, fmt.Errorf("%s %w", name, err)
	case a.state.Proxy.WorkingSince.Equal(run.Started) || uptime > networkPatience:
		return false, a.stopBecause(ctx, name, "which has no load balancer in HNS")
	}
	return false, nil
}

// proxyStandsAside keeps a host from having two kube-proxies, each of which would delete the other's load balancers.
func (a *agent) proxyStandsAside(plan *casementv1.Plan) error {
	mode, err := networkMode(plan.GetOverlay().GetMode())
	if err != nil {
		return err
	}
	if rival, _ := a.rivalProxy(); rival != nil && !mode.Tolerates(*rival) {
		return fmt.Errorf("stays stopped while %s runs: remove that one, or set the pool's network.mode to external", rival.Name)
	}
	return nil
}

// rivalProxy returns a running kube-proxy that is not Casement's, or nil.
func (a *agent) rivalProxy() (*network.Finding, error) {
	processes, err := a.foreignNetworkProcesses()
	if i := slices.IndexFunc(processes, func(f network.Finding) bool { return network.IsKubeProxy(f.Name) }); i >= 0 {
		return &processes[i], nil
	}
	return nil, err
}

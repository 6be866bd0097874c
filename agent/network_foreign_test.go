package agent_test

import (
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func (r *rig) foreignNetworking(mode string) []string {
	r.Helper()
	return r.ok("probe", &pb.AgentRequest{Checks: &pb.Checks{NetworkMode: mode}}).GetFacts().GetChecks().GetForeignNetworking()
}

func TestAProbeNamesNetworkingThatSomebodyElseSetUp(t *testing.T) {
	service := func(name string, command ...string) func(*rig) {
		return func(r *rig) { r.must(r.Host().Services.Create(host.ServiceConfig{Name: name, Command: command})) }
	}
	network := func(name, kind string) func(*rig) {
		return func(r *rig) { r.must(r.CreateNetwork(name, host.Network{Type: kind}, true)) }
	}
	file := func(name string) func(*rig) { return func(r *rig) { r.write(`C:\etc\cni\net.d\`+name, "{") } }
	for name, c := range map[string]struct {
		setUp func(*rig)
		want  []string
		// calicos means that Calico's DaemonSet does this.
		calicos bool
	}{
		"a service by its name":    {setUp: service("CalicoNode", `C:\nssm.exe`), want: []string{"service CalicoNode"}},
		"a service by its program": {setUp: service("proxy", `C:\runner.exe`, `C:\k\Kube-Proxy.exe`), want: []string{"service proxy"}},
		"a process":                {setUp: func(r *rig) { r.runForeign(theirProxy, "daemon") }, want: []string{"process " + theirProxy}},
		"a CNI config":             {setUp: file("a.conf"), want: []string{`CNI config C:\etc\cni\net.d\a.conf`}},
		"a pod network":            {setUp: network("cbr0", "l2bridge"), want: []string{"HNS network cbr0"}},
		"a network with our name":  {setUp: network(flannelNetwork, "Overlay"), want: []string{"HNS network " + flannelNetwork}},
		"a file that is no config": {setUp: file("calico-kubeconfig")},
		"Windows' own network":     {setUp: network("nat", "NAT")},
		"Calico's pod": {
			setUp:   func(r *rig) { r.makeCalico(); r.runForeign(`C:\hpc\calico-node.exe`, "daemon") },
			want:    []string{`process C:\hpc\calico-node.exe`, "CNI config " + calicoConfig, "HNS network Calico"},
			calicos: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				c.setUp(r)
				equal(r, "with no mode", r.foreignNetworking(""), nil)
				equal(r, "for flannel", r.foreignNetworking("flannel"), c.want)
				if c.calicos {
					c.want = nil
				}
				equal(r, "for calico", r.foreignNetworking("calico"), c.want)
			})
		})
	}
}

func TestCasementsOwnNetworkingIsNotForeign(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		equal(r, "for calico", r.foreignNetworking("calico"), nil)
	})
}

func TestAJoinLeavesANetworkSetUpByHandAsItIs(t *testing.T) {
	onRig(t, func(r *rig) {
		r.makeFlannel()
		before := r.snapshot()
		result := r.fails("stage", r.stageRequest(r.flannelPlan("one")), reason.PreflightFailed)
		r.wantIn(result.GetFailure().GetMessage(), "HNS network flannel.4096")
		equal(r, "the host", r.snapshot(), before)
		equal(r, "HNS", r.hnsObjects(), []string{flannelNetwork})
	})
}

func TestAnUpgradeBringsNoSecondKubeProxy(t *testing.T) {
	onRig(t, func(r *rig) {
		r.start(r.plan("one", "runtime 1", "daemon 1"))
		r.makeCalico()
		plan := r.calicoPlan("two")
		r.stage(plan)
		stop := r.runForeign(theirProxy, "daemon proxy")
		r.takeEvents()
		for _, verb := range []string{"stage", "activate"} {
			r.wantIn(r.fails(verb, r.stageRequest(plan), reason.PreflightFailed).GetFailure().GetMessage(), theirProxy)
		}
		r.wantHealthy("one")
		r.wantEvents()

		stop()
		time.Sleep(time.Second)
		r.apply(plan)
		r.wantHealthy("two")
	})
}

func TestOurKubeProxyStandsAsideWhileAnotherRuns(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinCalico()
		stop := r.runForeign(theirProxy, "daemon proxy")
		time.Sleep(11 * time.Minute)
		r.wantEvents("+kube-proxy", "-kube-proxy")
		r.wantUnhealthy("casement-kube-proxy stays stopped while " + theirProxy + " runs")

		stop()
		time.Sleep(time.Minute)
		r.wantEvents("-kube-proxy", "+kube-proxy")
		r.wantHealthy("one")
	})
}

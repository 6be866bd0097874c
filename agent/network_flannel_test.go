package agent_test

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestFlannelComesUpInOrderAfterAJoinAndABoot(t *testing.T) {
	onRig(t, func(r *rig) {
		r.start(r.flannelPlan("one"))
		for range 2 {
			r.wantEventsInAnyOrder("+containerd", "+flanneld", "+kubelet", "cri")
			r.wantUnhealthy("waits for the HNS network flannel.4096, which flanneld makes")
			equal(r, "a CNI config", r.exists(overlayCNI), false)

			r.makeFlannel()
			r.wantEvents("+kube-proxy")
			equal(r, "the source VIP", r.read(proxyConfig), "10.244.7.2")
			equal(r, "the CNI config", r.read(overlayCNI), "10.244.7.0/24 10.244.7.3 192.0.2.7")
			equal(r, "repairs", r.wantHealthy("one").GetRepairs(), nil)
			equal(r, "changes at rest", r.changesDuring(func() { time.Sleep(11 * time.Minute) }), nil)

			r.PowerOff()
			r.takeEvents()
			r.PowerOn()
			time.Sleep(time.Minute)
		}
	})
}

func TestADeletedFlannelNetworkRestartsBothBinaries(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.must(r.Host().HNS.DeleteNetwork(flannelNetwork))
		r.wantUnhealthy("waits for the HNS network")
		time.Sleep(time.Minute)
		r.wantEvents("-kube-proxy", "-flanneld", "+flanneld")
		r.makeFlannel()
		r.wantEvents("+kube-proxy")
		r.wantIn(r.wantHealthy("one").GetRepairs()[0], "stopped flanneld, whose HNS network is gone")
	})
}

func TestAFlanneldThatShowsNoNetworkIsRestartedInTheEnd(t *testing.T) {
	onRig(t, func(r *rig) {
		r.start(r.flannelPlan("one"))
		r.takeEvents()
		time.Sleep(9 * time.Minute)
		r.wantEvents()
		time.Sleep(2 * time.Minute)
		r.wantEvents("-flanneld", "+flanneld")
	})
}

func TestKubeProxyIsHealthyOnlyWithALoadBalancerOfItsOwn(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.proxyDelay.Store(int64(2 * time.Minute))
		plan := r.flannelPlan("two")
		plan.Services[3].Args = []string{"--v=4"}
		r.wantIn(r.apply(plan).GetHealthMessage(), "casement-kube-proxy has made no load balancer")
		equal(r, "the last run's load balancers", len(r.Dataplane().Frontends()), 1)
		time.Sleep(3 * time.Minute)
		r.wantHealthy("two")
		r.wantEvents("-kube-proxy", "+kube-proxy")
	})
}

func TestAKubeProxyWithoutLoadBalancersIsRestarted(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.proxyDelay.Store(int64(time.Hour))
		r.deleteLoadBalancers()
		r.wantUnhealthy("has made no load balancer")
		time.Sleep(9 * time.Minute)
		r.wantEvents("-kube-proxy", "+kube-proxy") // At once if it had some, and then with patience.

		r.proxyDelay.Store(0)
		time.Sleep(3 * time.Minute)
		r.wantEvents("-kube-proxy", "+kube-proxy")
		r.wantIn(r.wantHealthy("one").GetRepairs()[0], "which has no load balancer")
	})
}

func TestASilentHNSRestartsNothing(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.Set(func(s *simhost.Settings) { s.HNSError = errors.New("the RPC server is unavailable") })
		time.Sleep(11 * time.Minute)
		r.wantEvents()
	})
}

func TestAPauseDelaysTheRepairOfTheNetwork(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinFlannel()
		plan.RepairPausedUntil = timestamppb.New(time.Now().Add(3 * time.Minute))
		r.ok("activate", &pb.AgentRequest{Plan: plan})
		r.must(r.Host().HNS.DeleteNetwork(flannelNetwork))
		time.Sleep(2 * time.Minute)
		r.wantEvents()
		time.Sleep(2 * time.Minute)
		r.wantEvents("-kube-proxy", "-flanneld", "+flanneld")
	})
}

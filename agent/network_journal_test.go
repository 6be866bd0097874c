package agent_test

import (
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

var waysToLeave = map[string]func(*rig){
	"removal":      func(r *rig) { r.ok("remove", &pb.AgentRequest{}) },
	"another mode": func(r *rig) { r.apply(r.plan("two", "runtime 1", "daemon 1")) },
}

// addBystanders makes a network, an endpoint and a load balancer that have nothing to do with pods.
func (r *rig) addBystanders() []string {
	r.Helper()
	r.must(r.CreateNetwork("nat", host.Network{Type: "NAT"}, true))
	endpoint, err := r.Dataplane().EnsureEndpoint("nat", "", "172.16.0.5")
	r.must(err)
	_, err = r.Dataplane().AddLoadBalancer("theirs", endpoint)
	r.must(err)
	return []string{"172.16.0.5", "nat", "theirs"}
}

func TestLeavingAModeDeletesOurHNSObjectsAndNoOthers(t *testing.T) {
	for mode, c := range map[string]struct {
		join func(*rig) *pb.Plan
		stay []string
	}{
		"hybrid overlay": {join: (*rig).joinOverlay},
		"flannel":        {join: (*rig).joinFlannel},
		"calico":         {join: (*rig).joinCalico, stay: []string{"10.244.7.66", calicoNetwork, "External"}},
	} {
		for way, leave := range waysToLeave {
			t.Run(mode+"/"+way, func(t *testing.T) {
				onRig(t, func(r *rig) {
					c.join(r)
					want := slices.Concat(c.stay, r.addBystanders())
					slices.Sort(want)
					equal(r, "our load balancer", r.Dataplane().Frontends()[apiService], []string{"192.0.2.1"})
					leave(r)
					equal(r, "HNS", r.hnsObjects(), want)
					equal(r, "kube-proxy's config", r.exists(proxyConfig), false)
					equal(r, "Calico's config", r.exists(calicoConfig), mode == "calico")
				})
			})
		}
	}
}

func TestRemovalDeletesTheLoadBalancersOfANetworkThatIsGone(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.must(r.Host().HNS.DeleteNetwork(flannelNetwork))
		equal(r, "HNS before", r.hnsObjects(), []string{apiService})
		r.ok("remove", &pb.AgentRequest{})
		equal(r, "objects left in HNS", len(r.hnsObjects()), 0)
	})
}

func TestLeavingCalicoSparesAnotherKubeProxysLoadBalancers(t *testing.T) {
	for way, leave := range waysToLeave {
		t.Run(way, func(t *testing.T) {
			onRig(t, func(r *rig) {
				r.joinCalico()
				r.runForeign(theirProxy, "daemon proxy")
				before := r.hnsObjects()
				leave(r)
				equal(r, "HNS", r.hnsObjects(), before)
			})
		})
	}
}

func TestAChangeFromFlannelToCalicoKeepsTheKubeletRunning(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinFlannel()
		r.apply(r.calicoPlan("two"))
		time.Sleep(time.Minute)
		r.wantEventsInAnyOrder("-flanneld", "-kube-proxy")
		equal(r, "objects left in HNS", len(r.hnsObjects()), 0)
		equal(r, "Flannel's CNI config", r.exists(overlayCNI), false)
		r.makeCalico()
		r.wantHealthy("two")
	})
}

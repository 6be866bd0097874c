package agent_test

import (
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestKubeProxyWaitsForCalicosEndpoint(t *testing.T) {
	onRig(t, func(r *rig) {
		r.start(r.calicoPlan("one"))
		r.must(r.CreateNetwork(calicoNetwork, host.Network{Subnet: "10.244.7.64/26", ManagementIP: "192.0.2.7"}, true))
		time.Sleep(11 * time.Minute) // Calico's images are large, and a new kubelet would start their download again.
		r.wantEvents("+containerd", "cri", "+kubelet")
		r.wantUnhealthy("waits for the HNS network Calico, which Calico's DaemonSet makes")
		equal(r, "HNS", r.hnsObjects(), []string{calicoNetwork})

		r.makeCalico()
		r.wantEvents("+kube-proxy")
		equal(r, "the source VIP", r.read(proxyConfig), "10.244.7.66")
		equal(r, "repairs", r.wantHealthy("one").GetRepairs(), nil)
	})
}

func TestAfterABootKubeProxyWaitsUntilCalicoHasReplacedItsNetwork(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinCalico()
		r.PowerOff()
		r.takeEvents()
		r.PowerOn()
		time.Sleep(5 * time.Minute)
		equal(r, "HNS", r.hnsObjects(), []string{"10.244.7.66", apiService, "192.0.2.1", calicoNetwork, "External"})
		r.wantEvents("+containerd", "cri", "+kubelet")
		r.wantUnhealthy("waits for the HNS network Calico")

		r.must(r.Host().HNS.DeleteNetwork(calicoNetwork))
		time.Sleep(time.Minute)
		r.makeCalico()
		r.wantEvents("+kube-proxy")
		equal(r, "repairs", r.wantHealthy("one").GetRepairs(), nil)
	})
}

func TestANewCalicoEndpointAtTheSameAddressRestartsKubeProxy(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinCalico()
		endpoints, err := r.Host().HNS.Endpoints()
		r.must(err)
		equal(r, "the first endpoint", endpoints[0].Name, "Calico_ep")
		r.must(r.Host().HNS.DeleteEndpoint(endpoints[0].ID))
		r.makeCalico()
		r.wantEvents("-kube-proxy", "+kube-proxy")
		r.wantIn(r.wantHealthy("one").GetRepairs()[0], "has been made again")
	})
}

func TestADeletedCalicoNetworkRestartsTheKubeletOnce(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinCalico()
		r.must(r.Host().HNS.DeleteNetwork(calicoNetwork))
		time.Sleep(11 * time.Minute)
		r.wantEvents("-kube-proxy", "-kubelet", "+kubelet")
		r.makeCalico()
		r.wantEvents("+kube-proxy")
		r.wantHealthy("one")
	})
}

func TestAPlanThatWouldFightCalicoIsRefused(t *testing.T) {
	onRig(t, func(r *rig) {
		for want, edit := range map[string]func(*pb.Plan){
			"would be deleted":               func(p *pb.Plan) { p.Services[2].Name = "kube-proxy" },
			"networks that are Calico's":     func(p *pb.Plan) { p.Overlay.Networks = []string{calicoNetwork} },
			"its endpoint":                   func(p *pb.Plan) { p.Overlay.Endpoint = "" },
			`know the network mode "antrea"`: func(p *pb.Plan) { p.Overlay.Mode = "antrea" },
		} {
			plan := r.calicoPlan("one")
			edit(plan)
			r.wantIn(r.fails("stage", r.stageRequest(plan), reason.AgentFailed).GetFailure().GetMessage(), want)
		}
	})
}

package agent_test

import (
	"context"
	"slices"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	flannelNetwork = "flannel.4096"
	calicoNetwork  = "Calico"
	calicoConfig   = `C:\etc\cni\net.d\10-calico.conflist`
	theirProxy     = `C:\hpc\kube-proxy.exe`
	apiService     = "10.96.0.1:443/TCP"
)

// runProxy does what kube-proxy does once, as it starts: it replaces the load balancers.
func (r *rig) runProxy(ctx context.Context, p *simhost.Process) {
	select {
	case <-time.After(time.Duration(r.proxyDelay.Load())):
	case <-ctx.Done():
		return
	}
	balancers, _ := p.Host.HNS.LoadBalancers()
	for _, balancer := range balancers {
		_ = p.Host.HNS.DeleteLoadBalancer(balancer.ID)
	}
	for _, network := range []string{"Pods", wmcoNetwork, flannelNetwork, calicoNetwork} {
		if endpoint, err := p.Dataplane().EnsureEndpoint(network, "", "192.0.2.1"); err == nil {
			_, _ = p.Dataplane().AddLoadBalancer(apiService, endpoint)
		}
	}
}

// proxyPlan is what the plans of calico and flannel share.
func (r *rig) proxyPlan(revision string) *pb.Plan {
	plan := r.plan(revision, "runtime 1", "daemon 1")
	proxy := r.component("kube-proxy", map[string]string{"kube-proxy.exe": "daemon proxy"})
	plan.Components = append(plan.Components, proxy)
	plan.Services = append(plan.Services, &pb.Service{
		Name: "casement-kube-proxy", Program: proxy.GetFolder() + `\kube-proxy.exe`, Need: pb.Need_NEED_NETWORK,
		ConfigFiles: []string{proxyConfig}, LogPath: `C:\var\log\proxy\proxy.log`,
	})
	plan.Overlay = &pb.Overlay{Templates: []*pb.File{{Path: proxyConfig, Content: []byte("${SOURCE_VIP}")}}}
	return plan
}

func (r *rig) calicoPlan(revision string) *pb.Plan {
	plan := r.proxyPlan(revision)
	plan.Overlay.Mode = "calico"
	plan.Overlay.Network = calicoNetwork
	plan.Overlay.Endpoint = "Calico_ep"
	return plan
}

func (r *rig) flannelPlan(revision string) *pb.Plan {
	plan := r.proxyPlan(revision)
	flanneld := r.component("flanneld", map[string]string{"flanneld.exe": "daemon flanneld"})
	plan.Components = append(plan.Components, flanneld)
	plan.Services = slices.Insert(plan.Services, 2, &pb.Service{
		Name: "flanneld", Program: flanneld.GetFolder() + `\flanneld.exe`, Need: pb.Need_NEED_CERTIFICATE,
		LogPath: `C:\var\log\flanneld\flanneld.log`,
	})
	plan.Overlay.Mode = "flannel"
	plan.Overlay.Service = "flanneld"
	plan.Overlay.Network = flannelNetwork
	plan.Overlay.Networks = []string{flannelNetwork}
	cni := &pb.File{Path: overlayCNI, Content: []byte("${POD_SUBNET} ${POD_RANGE_START} ${MANAGEMENT_IP}")}
	plan.Overlay.Templates = append(plan.Overlay.Templates, cni)
	return plan
}

// makeFlannel and makeCalico do what flanneld and Calico's pod do, and give the resident agent time to follow.
func (r *rig) makeFlannel() {
	r.Helper()
	r.must(r.CreateNetwork(flannelNetwork, host.Network{Subnet: "10.244.7.0/24", ManagementIP: "192.0.2.7"}, false))
	time.Sleep(time.Minute)
}

func (r *rig) makeCalico() {
	r.Helper()
	r.write(calicoConfig, `{"name": "Calico", "plugins": [{"type": "calico"}]}`)
	r.must(r.CreateNetwork("External", host.Network{Subnet: "192.168.255.0/30"}, true))
	r.must(r.CreateNetwork(calicoNetwork, host.Network{Subnet: "10.244.7.64/26", ManagementIP: "192.0.2.7"}, true))
	_, err := r.Dataplane().EnsureEndpoint(calicoNetwork, "Calico_ep", "10.244.7.66")
	r.must(err)
	time.Sleep(time.Minute)
}

// start applies a plan, and gives the kubelet its certificate.
func (r *rig) start(plan *pb.Plan) {
	r.Helper()
	r.apply(plan)
	r.write(clientCert, r.certificate("win-1", time.Now().Add(24*time.Hour)))
	time.Sleep(10 * time.Second)
}

func (r *rig) joinNetwork(plan *pb.Plan, makeNetwork func()) *pb.Plan {
	r.Helper()
	r.start(plan)
	makeNetwork()
	r.wantHealthy(plan.GetRevision())
	r.takeEvents()
	return plan
}

func (r *rig) joinFlannel() *pb.Plan { return r.joinNetwork(r.flannelPlan("one"), r.makeFlannel) }
func (r *rig) joinCalico() *pb.Plan  { return r.joinNetwork(r.calicoPlan("one"), r.makeCalico) }

// runForeign runs a binary that Casement knows nothing of, until stop is called.
func (r *rig) runForeign(path, content string) (stop func()) {
	r.write(path, content)
	ctx, stop := context.WithCancel(r.Context())
	go func() { _, _ = r.Machine.Run(ctx, host.Command{Args: []string{path}}) }()
	time.Sleep(time.Second)
	return stop
}

func (r *rig) wantUnhealthy(message string) {
	r.Helper()
	r.wantIn(r.probe().GetHealthMessage(), message)
}

// wantEventsInAnyOrder wants them sorted.
func (r *rig) wantEventsInAnyOrder(want ...string) {
	r.Helper()
	equal(r, "events", slices.Sorted(slices.Values(r.takeEvents())), want)
}

// hnsObjects names all that HNS holds.
func (r *rig) hnsObjects() []string {
	r.Helper()
	all := r.Networks()
	endpoints, err := r.Host().HNS.Endpoints()
	r.must(err)
	for _, endpoint := range endpoints {
		all = append(all, endpoint.Address)
	}
	for frontend := range r.Dataplane().Frontends() {
		all = append(all, frontend)
	}
	slices.Sort(all)
	return all
}

func (r *rig) deleteLoadBalancers() {
	r.Helper()
	balancers, err := r.Host().HNS.LoadBalancers()
	r.must(err)
	for _, balancer := range balancers {
		r.must(r.Host().HNS.DeleteLoadBalancer(balancer.ID))
	}
}

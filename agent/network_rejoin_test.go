package agent_test

import (
	"testing"
	"time"

	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestARejoinRestartsBothProgramsAndLeavesTheNetworkToFlanneld(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinFlannel()
		before := r.Networks()
		r.ok("activate", &pb.AgentRequest{Plan: plan, JoinToken: "another"})
		r.write(clientCert, r.certificate("win-1", time.Now().Add(24*time.Hour)))
		time.Sleep(time.Minute)
		r.wantEventsInAnyOrder("+flanneld", "+kube-proxy", "+kubelet", "-flanneld", "-kube-proxy", "-kubelet")
		equal(r, "networks", r.Networks(), before)
		r.wantHealthy("one")
	})
}

package agent_test

import (
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestALoginAddedToContainerdsConfigRestartsItAlone(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		r.takeEvents()
		plan.Live.Additions = []*pb.File{{Path: runtimeConfig, Content: []byte(" login"), Secret: true}}
		r.ok("activate", &pb.AgentRequest{Plan: plan, KeepRevision: true})
		equal(r, "the config", r.read(runtimeConfig), "toml login")
		r.wantEvents("-containerd", "+containerd", "cri")
		r.wantIn(r.read(plan.GetServices()[0].GetLogPath()), "GODEBUG=x509negativeserial=1")

		plan.Live = nil
		r.ok("activate", &pb.AgentRequest{Plan: plan})
		equal(r, "the config, with no live part", r.read(runtimeConfig), "toml login")
		r.wantEvents()
	})
}

func TestARootThatWindowsCannotDecodeHoldsUpNothing(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		r.Intercept(func(change simhost.Change) error {
			if change.Kind == "root-add" && change.Target == "odd" {
				return host.ErrBadCertificate
			}
			return nil
		})
		plan.Live.RootCertificates = [][]byte{[]byte("odd"), []byte("root 2")}
		r.ok("activate", &pb.AgentRequest{Plan: plan, KeepRevision: true})
		equal(r, "roots", r.List(simhost.Roots), map[string]uint32{"root 2": 0})
	})
}

package agent_test

import (
	"testing"
	"time"

	pb "github.com/casement-project/casement/proto/casement/v1"
)

func (r *rig) calicoPlanWithCopy() *pb.Plan {
	plan := r.calicoPlan("one")
	plan.Overlay.Templates = append(plan.Overlay.Templates, &pb.File{Path: overlayCNI, CopyOf: calicoConfig})
	return plan
}

func TestAfterABootTheRuntimeHasNoCNIConfigUntilCalicoHasReplacedItsNetwork(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinNetwork(r.calicoPlanWithCopy(), r.makeCalico)
		equal(r, "the runtime's CNI config", r.read(overlayCNI), r.read(calicoConfig))
		r.PowerOff()
		r.PowerOn()
		time.Sleep(5 * time.Minute)
		equal(r, "the runtime has a CNI config", r.exists(overlayCNI), false)
		equal(r, "Calico has its own", r.exists(calicoConfig), true)

		r.must(r.Host().HNS.DeleteNetwork(calicoNetwork))
		r.makeCalico()
		equal(r, "the runtime's CNI config", r.read(overlayCNI), r.read(calicoConfig))
		equal(r, "repairs", r.wantHealthy("one").GetRepairs(), nil)
	})
}

func TestCalicosCNIConfigIsCopiedOnlyWhenItIsWhole(t *testing.T) {
	onRig(t, func(r *rig) {
		r.joinNetwork(r.calicoPlanWithCopy(), r.makeCalico)
		first := r.read(calicoConfig)
		r.write(calicoConfig, `{"name": "Cal`)
		time.Sleep(time.Minute)
		equal(r, "the runtime's CNI config", r.read(overlayCNI), first)
		r.wantHealthy("one")

		r.must(r.Host().Files.Remove(overlayCNI))
		r.wantUnhealthy("10-calico.conflist is not JSON")

		const next = `{"name": "Calico", "plugins": [{"type": "calico", "mtu": 1400}]}`
		r.write(calicoConfig, next)
		time.Sleep(time.Minute)
		equal(r, "the runtime's CNI config", r.read(overlayCNI), next)
		r.wantEvents()
	})
}

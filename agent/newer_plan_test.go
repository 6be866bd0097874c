package agent_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestARequestWithAPlanFromANewerReleaseChangesNothing(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		field := protowire.AppendString(protowire.AppendTag(nil, 999, protowire.BytesType), "new")
		for name, edit := range map[string]func(*pb.Plan){
			"a field of the plan":      func(p *pb.Plan) { p.ProtoReflect().SetUnknown(field) },
			"a field of a service":     func(p *pb.Plan) { p.Services[1].ProtoReflect().SetUnknown(field) },
			"a field of the live part": func(p *pb.Plan) { p.Live.ProtoReflect().SetUnknown(field) },
			"an enum value":            func(p *pb.Plan) { p.Folders[0].Disposal = 99 },
		} {
			plan := r.plan("two", "runtime 1", "daemon 1")
			edit(plan)
			changes := r.changesDuring(func() {
				for _, verb := range []string{"stage", "activate", "secure"} {
					result := r.fails(verb, &pb.AgentRequest{Plan: plan}, reason.AgentFailed)
					r.wantIn(result.GetFailure().GetMessage(), "cannot read the whole plan")
				}
			})
			equal(r, "changes with "+name, changes, nil)
		}
	})
}

func TestAStoredPlanFromANewerReleaseIsLeftAlone(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		const path = home + `\state.json`
		r.write(path, strings.Replace(r.read(path), `"revision":`, `"scheduledTasks": [{}], "revision":`, 1))
		changes := r.changesDuring(func() {
			result := r.fails("activate", &pb.AgentRequest{Plan: plan}, reason.AgentFailed)
			r.wantIn(result.GetFailure().GetMessage(), "use the newer Casement")
		})
		equal(r, "changes", changes, nil)
		time.Sleep(time.Minute)
		r.wantIn(r.read(path), "scheduledTasks")
		r.wantEvents()
	})
}

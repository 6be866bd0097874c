package agent_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// joinWithCAReader marks the kubelet only once it runs, as upgrading Casement does.
func (r *rig) joinWithCAReader() (withNewCA *pb.Plan) {
	r.Helper()
	plan := r.join()
	r.takeEvents()
	plan.Services[1].RestartOnNewCa = true
	r.apply(plan)
	r.wantEvents()
	withNewCA = proto.CloneOf(plan)
	withNewCA.Live.Hash, withNewCA.Live.Files[0].Content = "live-2", []byte("ca 2")
	return withNewCA
}

func TestANewClusterCARestartsItsReadersOnceAndNothingElse(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinWithCAReader()
		r.apply(plan)
		r.wantEvents("-kubelet", "+kubelet")

		plan.Live.Hash, plan.Live.Files[1].Content = "live-3", []byte("another password")
		r.apply(plan)
		time.Sleep(time.Minute)
		r.wantEvents()
		equal(r, "repairs", r.wantHealthy(plan.GetRevision()).GetRepairs(), nil)
	})
}

func TestTheRestartForANewCAWaitsForTheFileAndOutlastsAFailedActivation(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.joinWithCAReader()
		r.Intercept(func(change simhost.Change) error {
			if strings.HasPrefix(change.Target, caFile) {
				return errors.New("the file cannot be written")
			}
			return nil
		})
		if r.send("activate", &pb.AgentRequest{Plan: plan}).GetFailure() == nil {
			r.Fatal("the activation succeeded")
		}
		time.Sleep(5 * time.Minute)
		r.wantEvents()

		r.Intercept(nil)
		time.Sleep(time.Minute)
		r.wantEvents("-kubelet", "+kubelet")
		equal(r, "the CA", r.read(caFile), "ca 2")
	})
}

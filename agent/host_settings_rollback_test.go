package agent_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestARollbackKeepsWhatHasStoppedBeingLive(t *testing.T) {
	onRig(t, func(r *rig) {
		settings := &pb.HostSettings{
			Files: []*pb.HostFile{hostFile(appConfig, "config")}, RegistryValues: []*pb.RegistryValue{dword(newKey, "Level", 1)},
		}
		present := func() []bool {
			_, err := r.Host().Registry.Value(newKey, "Level")
			return []bool{r.exists(appConfig), err == nil}
		}
		plain := r.join()
		live := liveRequest(plain)
		live.Plan.Live.HostSettings = settings
		r.ok("activate", live)

		earlier, next := proto.CloneOf(plain), r.plan("two", "runtime 1", "daemon 1")
		next.HostSettings, next.Live.Upcoming, earlier.Live.Upcoming = settings, settings, settings
		r.apply(next)
		r.ok("activate", &pb.AgentRequest{Plan: earlier})
		r.wantHealthy("one")
		equal(r, "after the rollback", present(), []bool{true, true})
		r.ok("activate", liveRequest(plain))
		equal(r, "after they have left the pool", present(), []bool{false, false})
	})
}

func TestAFileThatARollbackCannotTakeAwayIsNamed(t *testing.T) {
	onRig(t, func(r *rig) {
		plain := r.join()
		r.apply(r.planWithSettings("a"))
		r.LockFile(plugin)
		r.fails("activate", &pb.AgentRequest{Plan: plain}, reason.HostSettingFailed)
		r.ok("activate", &pb.AgentRequest{Plan: plain, KeepRevision: true})
		r.wantIn(r.probe().GetHealthMessage(), plugin)
	})
}

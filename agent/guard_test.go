package agent_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestRequestForAnotherHostChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		target *pb.Identity
		want   reason.Code
	}{
		"another machine": {&pb.Identity{HostId: "host-1", ClusterId: "cluster-1", SmbiosUuid: "other"}, reason.WrongHost},
		"another host":    {&pb.Identity{HostId: "host-10", ClusterId: "cluster-1", SmbiosUuid: uuid}, reason.WrongHost},
		"another cluster": {&pb.Identity{HostId: "host-2", ClusterId: "cluster-2", SmbiosUuid: uuid}, reason.ForeignCluster},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				request := r.stageRequest(r.join())
				request.Target, request.BootId, request.Restart = c.target, "1", true
				equal(r, "changes", r.changesDuring(func() {
					for _, verb := range []string{"probe", "stage", "activate", "reboot", "remove", "logs", "keys"} {
						equal(r, "stored host", r.fails(verb, request, c.want).GetFacts().GetStored().GetHostId(), "host-1")
					}
				}), nil)
			})
		})
	}
}

func TestClonedDiskStartsNothingUntilItIsCleared(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		r.PowerOff()
		r.takeEvents()
		r.Set(func(s *simhost.Settings) { s.SMBIOSUUID = "clone" })
		r.PowerOn()
		r.must(r.Host().Services.Start("kubelet"))
		time.Sleep(5 * time.Minute)
		r.wantEvents()
		r.fails("activate", &pb.AgentRequest{Plan: plan}, reason.WrongHost)
		fresh := &pb.Identity{HostId: "host-2", ClusterId: "cluster-1", SmbiosUuid: "clone"}
		facts := r.fails("remove", &pb.AgentRequest{Target: fresh}, reason.ClonedHost).GetFacts()
		equal(r, "UUIDs", []string{facts.GetSmbiosUuid(), facts.GetStored().GetSmbiosUuid()}, []string{"clone", uuid})
		equal(r, "times the cause is logged", strings.Count(r.read(agentLog), "cannot keep the host"), 1)

		// With the state deleted, the services that the copy came with are still known as Casement's.
		r.must(r.Host().Files.Remove(statePath))
		equal(r, "foreign", r.ok("probe", &pb.AgentRequest{Checks: &pb.Checks{}}).GetFacts().GetChecks().GetForeignServices(), nil)
	})
}

func TestOlderRequestIsRefusedAndAnEqualOneIsARetry(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		r.ok("activate", &pb.AgentRequest{Plan: plan, Sequence: 500})
		r.ok("activate", &pb.AgentRequest{Plan: plan, Sequence: 500})
		for _, verb := range []string{"stage", "activate", "reboot", "remove"} {
			equal(r, "sequence", r.fails(verb, &pb.AgentRequest{Plan: plan, Sequence: 499}, reason.StaleRequest).GetFacts().GetSequence(), 500)
		}
		r.ok("probe", &pb.AgentRequest{Target: target(), Sequence: 1})
	})
}

// The first attempt runs on after its connection is cut.
func TestRetryCannotOverlapTheFirstAttempt(t *testing.T) {
	onRig(t, func(r *rig) {
		r.Set(func(s *simhost.Settings) { s.FeatureDelay = 15 * time.Second })
		request := r.stageRequest(r.plan("one", "runtime 1", "daemon 1"))
		go r.send("stage", request)
		synctest.Wait()
		began := time.Now()
		r.probe()
		equal(r, "a probe's wait", time.Since(began), 0)
		r.fails("stage", request, reason.HostBusy)
		r.ok("stage", request)
		equal(r, "features", r.Settings().Features, []string{"Containers"})
	})
}

func TestHostWithNothingStored(t *testing.T) {
	onRig(t, func(r *rig) {
		before := r.snapshot()
		r.fails("activate", &pb.AgentRequest{Plan: r.plan("one", "runtime 1", "daemon 1")}, reason.NotStaged)
		r.fails("reboot", &pb.AgentRequest{BootId: "1"}, reason.NotStaged)
		r.ok("remove", &pb.AgentRequest{})
		equal(r, "the host", r.snapshot(), before)
	})
}

func TestOrdinaryUserCanOnlyProbe(t *testing.T) {
	onRig(t, func(r *rig) {
		r.Set(func(s *simhost.Settings) { s.Administrator = false })
		equal(r, "administrator", r.probe().GetAdministrator(), false)
		r.fails("stage", r.stageRequest(r.plan("one", "runtime 1", "daemon 1")), reason.PreflightFailed)
	})
}

func TestANewerStateIsNeitherReadNorRebuilt(t *testing.T) {
	onRig(t, func(r *rig) {
		const content = `{"format": 3, "hostID": []}`
		r.write(statePath, content)
		request := r.rebuildRequest(r.plan("one", "runtime 1", "daemon 1"))
		for _, verb := range []string{"probe", "stage", "remove"} {
			r.wantIn(r.fails(verb, request, reason.AgentFailed).GetFailure().GetMessage(), "has format 3")
		}
		equal(r, "state", r.read(statePath), content)
	})
}

func TestBadRequestFileStillGetsAResult(t *testing.T) {
	onRig(t, func(r *rig) {
		for _, request := range []string{"\xff\xff", strings.Repeat("x", hostfile.MaxRequest+1)} {
			id := hostfile.NewID([]byte(request))
			result := r.sendRaw("probe", id, request)
			r.wantIn(result.GetFailure().GetMessage(), "reading the request")
			equal(r, "host name", result.GetFacts().GetHostname(), "WIN-SIM")
			equal(r, "the request is left", r.exists(inbox+`\`+hostfile.Request(id)), false)
		}
	})
}

func TestARequestThatItsIDDoesNotFitIsRefused(t *testing.T) {
	onRig(t, func(r *rig) {
		for _, id := range []string{"r1", hostfile.NewID([]byte("another request"))} {
			r.wantIn(r.sendRaw("probe", id, "").GetFailure().GetMessage(), "the request arrived damaged")
		}
	})
}

func TestRepeatedCommandKeepsTheFirstResult(t *testing.T) {
	onRig(t, func(r *rig) {
		id := hostfile.NewID(nil)
		r.sendRaw("probe", id, "")
		first := r.read(inbox + `\` + hostfile.Result(id))
		code, err := r.Machine.Run(r.Context(), host.Command{Args: []string{r.agent, "probe", id}})
		r.must(err)
		equal(r, "exit code", code, 1)
		equal(r, "result", r.read(inbox+`\`+hostfile.Result(id)), first)
	})
}

func TestBadCommandLinePrintsTheUsage(t *testing.T) {
	onRig(t, func(r *rig) {
		for _, args := range [][]string{{}, {"drain", "a"}, {"probe"}, {"probe", `..\a`}, {"run", "a b"}} {
			var output bytes.Buffer
			code, err := r.Machine.Run(r.Context(), host.Command{Args: append([]string{r.agent}, args...), Output: &output})
			r.must(err)
			equal(r, "exit code", code, 2)
			r.wantIn(output.String(), "casement-agent version")
		}
	})
}

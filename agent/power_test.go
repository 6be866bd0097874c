package agent_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// atEveryCut runs a scenario once for each change that it makes, with the power cut just after it.
// The scenario calls cut with the part to interrupt, and finds the machine booted again after it.
func atEveryCut(t *testing.T, scenario func(r *rig, cut func(func()))) {
	t.Parallel()
	stride := 1
	if runtime.GOOS == "windows" || testing.Short() {
		stride = 17 // Files are slow on Windows, and the logic is the same.
	}
	for n, whole := 0, false; !whole; n += stride {
		passed := t.Run(fmt.Sprint("change ", n), func(t *testing.T) {
			inBubble(t, func(r *rig) {
				scenario(r, func(part func()) {
					var steps atomic.Int64
					r.Intercept(func(change simhost.Change) error {
						// A file's content counts when it is renamed into place, and logs not at all.
						if change.Kind != "write" && !strings.HasSuffix(change.Target, ".log") && steps.Add(1) == int64(n+1) {
							r.CutPowerAfter(0)
						}
						return nil
					})
					part()
					r.Intercept(nil)
					r.CutPowerAfter(-1)
					if whole = r.On(); whole && n < 15 {
						r.Fatalf("only %d changes were made", n)
					}
					r.powerCycle()
					time.Sleep(3 * time.Second)
				})
			})
		})
		if !passed {
			return
		}
	}
}

func (r *rig) uploadAll() {
	for name, content := range r.content {
		if name == digest(content) {
			r.uploadBlob(name, content)
		}
	}
}

func TestJoinSurvivesAPowerCutAtEveryStep(t *testing.T) {
	for _, ending := range []string{"retried", "removed"} {
		t.Run(ending, func(t *testing.T) {
			atEveryCut(t, func(r *rig, cut func(func())) {
				before, plan := r.snapshot(), r.plan("one", "runtime 1", "daemon 1")
				r.uploadAll()
				cut(func() {
					r.send("stage", r.stageRequest(plan))
					r.send("activate", &pb.AgentRequest{Plan: plan, JoinToken: token})
				})
				if ending == "retried" {
					r.join()
					r.wantHealthy("one")
					r.wantIn(r.read(bootstrap), token)
				}
				r.ok("remove", &pb.AgentRequest{})
				equal(r, "the host", r.snapshot(), before)
			})
		})
	}
}

func TestSwitchCutAtAnyStepBootsIntoOneWholeRevision(t *testing.T) {
	atEveryCut(t, func(r *rig, cut func(func())) {
		plans := map[string]*pb.Plan{"one": r.join(), "two": r.plan("two", "runtime 2", "daemon 2")}
		next := plans["two"]
		next.Files[0].Content, next.Live.Files = []byte("new"), next.GetLive().GetFiles()[:1]
		r.uploadAgent("agent 2")
		r.stage(next)
		cut(func() { r.send("activate", &pb.AgentRequest{Plan: next}) })

		plan := plans[r.probe().GetRevision()]
		equal(r, "repairs", r.wantHealthy(plan.GetRevision()).GetRepairs(), nil)
		equal(r, "config", r.read(kubeletConfig), string(plan.GetFiles()[0].GetContent()))
		equal(r, "the old mirror is there", r.exists(mirrorFile), plan != next)
		equal(r, "the running kubelet is the plan's", r.Host().Files.Remove(kubeletBinary(plan)) != nil, true)
		equal(r, "outdated", r.ok("activate", &pb.AgentRequest{Plan: next}).GetFacts().GetAgentOutdated(), false)
	})
}

// A cleaner that deletes itself or its records too early cannot finish.
func TestRemovalCutAtAnyStepFinishesOnRetry(t *testing.T) {
	atEveryCut(t, func(r *rig, cut func(func())) {
		r.write(kubeletHome+`\theirs.txt`, "theirs")
		before := r.snapshot()
		r.join()
		r.write(clientCert, "the kubelet's key")
		cut(func() { r.send("remove", &pb.AgentRequest{}) })
		r.ok("remove", &pb.AgentRequest{})
		equal(r, "the host", r.snapshot(), before)
	})
}

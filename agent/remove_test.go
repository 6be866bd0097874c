package agent_test

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// An uninstaller that deletes whole trees takes the user's files along.
func TestRemovalDeletesOnlyWhatWasRecorded(t *testing.T) {
	onRig(t, func(r *rig) {
		for _, path := range []string{`C:\etc\hosts.txt`, `C:\var\lib\mine.txt`, kubeletHome + `\pki\old.pem`, kubeletHome + `\a\b\c\d\e\deep.txt`} {
			r.write(path, "theirs")
		}
		r.write(cniFile, "cni")
		h := r.Host()
		r.must(errors.Join(
			h.Services.Create(host.ServiceConfig{Name: "backup", Command: []string{`C:\backup.exe`}}),
			h.Firewall.Allow(r.Context(), host.FirewallRule{Name: "Casement kubelet", Port: 1}),
			h.Exclusions.Add(r.Context(), `D:\k8s`), h.Roots.Add(r.Context(), "root 1"),
		))
		want := r.snapshot()
		r.join()
		r.write(clientCert, "the kubelet's key")
		r.write(kubeletHome+`\pods\1\volumes\secret\a\b\token`, "a pod's secret")
		later := []string{`C:\opt\cni\bin\calico.exe`, `D:\k8s\containerd\layer.tar`, home + `\config\notes.txt`}
		for _, path := range later {
			r.write(path, "theirs")
		}

		facts := r.ok("remove", &pb.AgentRequest{}).GetFacts()
		equal(r, "something is stored", facts.GetStored() != nil, false)
		equal(r, "processes", r.binaries(), nil)
		r.wantIn(r.read(kubeletLog), "daemon 1")
		for _, path := range later {
			equal(r, path, r.read(path), "theirs")
		}
		for _, dir := range []string{`C:\opt`, `D:\k8s`, home + `\config\notes.txt`, home + `\config`} {
			r.must(os.RemoveAll(r.LocalPath(dir)))
		}
		r.must(os.Remove(r.LocalPath(home)))
		equal(r, "the host", r.snapshot(), want)
	})
}

func TestRemovalEndsLeftoverPodsThroughTheRuntime(t *testing.T) {
	for name, c := range map[string]struct {
		spoil      func(*rig, *pb.Plan)
		throughCRI bool
	}{
		"running": {func(*rig, *pb.Plan) {}, true},
		"stopped": {func(r *rig, _ *pb.Plan) {
			r.must(errors.Join(r.Host().Services.Stop("casement-agent"), r.Host().Services.Stop("containerd")))
		}, true},
		"broken": {func(r *rig, _ *pb.Plan) {
			broken := r.plan("two", "crash 2", "daemon 1")
			r.stage(broken)
			r.fails("activate", &pb.AgentRequest{Plan: broken}, reason.ServiceFailed)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				before := r.snapshot()
				plan := r.join()
				r.Set(func(s *simhost.Settings) { s.StopLinger = 8 * time.Second })
				r.must(r.StartSandbox(plan.GetComponents()[0].GetFolder() + `\shim.exe`))
				c.spoil(r, plan)
				r.takeEvents()
				changes := r.changesDuring(func() { r.ok("remove", &pb.AgentRequest{}) })
				kubelet, pods := slices.Index(changes, "service-stop kubelet"), slices.Index(changes, "sandboxes-remove "+pipe)
				equal(r, "pods were ended through CRI, after the kubelet", pods > kubelet, c.throughCRI)
				equal(r, "processes", r.binaries(), nil)
				equal(r, "the host", r.snapshot(), before)
			})
		})
	}
}

func TestBlockedRemovalStaysDownAndCanBeFinishedOrUndone(t *testing.T) {
	for _, ending := range []string{"finished", "undone"} {
		t.Run(ending, func(t *testing.T) {
			onRig(t, func(r *rig) {
				before := r.snapshot()
				plan := r.join()
				unlock := r.LockFile(kubeletBinary(plan))
				result := r.fails("remove", &pb.AgentRequest{}, reason.AgentFailed)
				r.wantIn(result.GetFailure().GetMessage(), kubeletBinary(plan))
				equal(r, "host, revision", []string{result.GetFacts().GetStored().GetHostId(), result.GetFacts().GetRevision()}, []string{"host-1", ""})
				r.powerCycle()
				time.Sleep(time.Minute)
				r.wantEvents()
				unlock()
				if ending == "undone" {
					r.fails("activate", &pb.AgentRequest{Plan: plan}, reason.NotStaged)
					r.join()
					r.wantHealthy("one")
				}
				r.ok("remove", &pb.AgentRequest{})
				equal(r, "the host", r.snapshot(), before)
			})
		})
	}
}

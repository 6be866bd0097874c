package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// delete takes a file or a directory away as antivirus does, whatever holds it.
func (r *rig) delete(path string) { r.must(os.RemoveAll(r.LocalPath(path))) }

func withLive(plan *pb.Plan, hash string) *pb.Plan {
	plan = proto.CloneOf(plan)
	plan.Live.Hash = hash
	plan.Live.Files[0].Content = []byte("ca of " + hash)
	return plan
}

func TestEachLostBinaryIsReportedUntilItIsStagedAgain(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		agents, err := filepath.Glob(r.LocalPath(home+`\agent`) + "/*")
		r.must(err)
		shim := plan.GetComponents()[0].GetFolder() + `\shim.exe`
		for _, path := range []string{kubeletBinary(plan), shim, home + `\agent\` + filepath.Base(agents[0])} {
			r.delete(path)
			equal(r, "missing", r.probe().GetMissingFiles(), []string{path})
			equal(r, "missing after staging", r.stage(plan).GetFacts().GetMissingFiles(), nil)
		}
		r.write(shim, "")
		equal(r, "emptied", r.probe().GetMissingFiles(), []string{shim})
		r.wantEvents()
	})
}

func TestALiveChangeIsAppliedButStopsNoServiceWhoseBinaryIsGone(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.plan("one", "runtime 1", "daemon 1")
		plan.Services[1].ConfigFiles = append(plan.Services[1].ConfigFiles, caFile)
		r.apply(plan)
		r.takeEvents()
		r.delete(kubeletBinary(plan))

		facts := r.ok("activate", &pb.AgentRequest{Plan: withLive(plan, "live-2"), KeepRevision: true}).GetFacts()
		equal(r, "the live part", []string{facts.GetLiveHash(), r.read(caFile)}, []string{"live-2", "ca of live-2"})
		r.fails("activate", &pb.AgentRequest{Plan: plan, Restart: true}, reason.NotStaged)
		r.fails("activate", &pb.AgentRequest{Plan: plan, JoinToken: token}, reason.NotStaged)
		time.Sleep(time.Minute)
		r.wantEvents()

		r.stage(plan)
		time.Sleep(time.Minute)
		r.wantEvents("-kubelet", "+kubelet")
	})
}

func TestADataRootThatComesBackEmptyIsFilledAndStartedFrom(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.planOnDriveD("one", "daemon 1")
		r.apply(plan)
		r.PowerOff()
		r.delete(`D:\k8s`)
		r.takeEvents()
		r.PowerOn()
		time.Sleep(5 * time.Minute)
		facts := r.probe()
		equal(r, "missing", len(facts.GetMissingFiles()), 3)
		equal(r, "healthy", facts.GetHealthy(), false)

		began := time.Now()
		facts = r.fails("activate", &pb.AgentRequest{Plan: withLive(plan, "live-2"), KeepRevision: true}, reason.NotStaged).GetFacts()
		if facts.GetLiveHash() != "live-2" || time.Since(began) > time.Second {
			r.Errorf("after %s the live part is %s", time.Since(began), facts.GetLiveHash())
		}

		r.stage(plan)
		time.Sleep(15 * time.Second)
		r.wantEvents("+containerd", "cri", "+kubelet")
		r.wantHealthy("one")
	})
}

func (r *rig) planOnDriveD(revision, kubelet string) *pb.Plan {
	plan := r.plan(revision, "runtime 1", kubelet)
	for i, component := range plan.GetComponents() {
		old := component.GetFolder()
		component.Folder = strings.Replace(old, home, `D:\k8s\casement`, 1)
		for _, file := range component.GetFiles() {
			r.content[winpath.Join(component.GetFolder(), file)] = r.content[winpath.Join(old, file)]
		}
		plan.Services[i].Program = winpath.Join(component.GetFolder(), component.GetName()+".exe")
	}
	return plan
}

func TestAnUnusableCertificateIsDeletedBeforeTheKubeletStarts(t *testing.T) {
	const serverCert = kubeletHome + `\pki\kubelet-server-current.pem`
	onRig(t, func(r *rig) {
		r.join()
		whole := r.certificate("win-1", time.Now().Add(time.Hour))
		for _, content := range []string{"", strings.Repeat("\x00", len(whole)), whole[:len(whole)-60], whole} {
			r.PowerOff()
			r.write(clientCert, content)
			r.write(serverCert, content)
			r.Intercept(func(change simhost.Change) error {
				kept := content == whole
				starts := change.Kind == "service-start" && change.Target == "kubelet"
				if starts && (r.exists(clientCert) != kept || r.exists(serverCert) != kept) {
					r.Errorf("with %q, the files must be kept: %t", content, kept)
				}
				return nil
			})
			r.PowerOn()
			time.Sleep(5 * time.Second)
			r.wantIn(strings.Join(r.wantHealthy("one").GetRepairs(), "\n"), "deleted "+serverCert)
		}
	})
}

func TestAFullDriveIsReported(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		equal(r, "with room", r.probe().GetFullDrive(), "")
		r.Set(func(s *simhost.Settings) { s.FreeBytes = 1 << 20 })
		equal(r, "with 1 MiB free", r.probe().GetFullDrive(), "C:")
	})
}

func TestStagingKeepsOnlyTheLastRevisionThatWasNeverActivated(t *testing.T) {
	onRig(t, func(r *rig) {
		one, two := r.join(), r.plan("two", "runtime 1", "daemon 2")
		r.apply(two)
		var last *pb.Plan
		for i := range 30 {
			last = r.plan(fmt.Sprint("edit-", i), "runtime 1", fmt.Sprint("daemon edit ", i))
			r.stage(last)
		}
		r.stage(two) // As when it has lost a file.
		dirs, err := filepath.Glob(r.LocalPath(home+`\bin`) + "/kubelet-*")
		r.must(err)
		equal(r, "kubelets", len(dirs), 3)
		for _, plan := range []*pb.Plan{one, two, last} {
			equal(r, plan.GetRevision()+" is kept", r.exists(kubeletBinary(plan)), true)
		}
	})
}

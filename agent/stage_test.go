package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func TestStageAsksOnlyForWhatTheHostLacks(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		next := r.plan("two", "runtime 2", "daemon 2")
		r.uploadBlob(digest("daemon 2"), "daemon 2")
		equal(r, "missing", r.ok("stage", r.stageRequest(next)).GetMissing(), []string{digest("runtime 2")})
		equal(r, "the shim, copied from the old folder", r.read(next.GetComponents()[0].GetFolder()+`\shim.exe`), "daemon shim")
		equal(r, "the blob is left", r.exists(inbox+`\`+hostfile.Blob(digest("daemon 2"))), false)
		r.fails("activate", &pb.AgentRequest{Plan: next}, reason.NotStaged)
	})
}

func TestStageDisturbsNothingThatRuns(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		next := r.plan("two", "runtime 2", "daemon 2")
		next.Files[0].Content = []byte("new")
		next.FirewallRules[0].Port = 1
		r.uploadAgent("agent 2")
		r.stage(next)
		r.wantEvents()
		r.wantHealthy("one")
		equal(r, "rules", r.List(simhost.FirewallRules), map[string]uint32{"Casement kubelet": 10250})
	})
}

func TestBadBlobIsDeletedAndAskedForAgain(t *testing.T) {
	for name, blob := range map[string]string{
		"other content":   string(compress("daemon X")),
		"too short":       string(compress("daemon")),
		"a bomb":          string(compress("daemon 1" + strings.Repeat("x", 8<<20))),
		"cut off":         string(compress("daemon 1"))[:12],
		"not zstd at all": "daemon 1",
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				plan, path := r.plan("one", "runtime 1", "daemon 1"), inbox+`\`+hostfile.Blob(digest("daemon 1"))
				r.write(path, blob)
				missing := r.ok("stage", r.stageRequest(plan)).GetMissing()
				equal(r, "asked for again", slices.Contains(missing, digest("daemon 1")), true)
				equal(r, "the blob is left", r.exists(path), false)
				left, err := r.Host().Files.ReadDir(winpath.Dir(kubeletBinary(plan)))
				r.must(err)
				equal(r, "files in the folder", len(left), 0)
			})
		})
	}
}

func TestStageReplacesADamagedBinary(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.plan("one", "runtime 1", "daemon 1")
		r.stage(plan)
		r.write(kubeletBinary(plan), "damaged by a scanner")
		r.fails("activate", &pb.AgentRequest{Plan: plan}, reason.NotStaged)
		r.write(kubeletBinary(plan), "daemon X")
		r.stage(plan)
		equal(r, "content", r.read(kubeletBinary(plan)), "daemon 1")
	})
}

func TestStageUnpacksABinaryOfSeveralBuffers(t *testing.T) {
	onRig(t, func(r *rig) {
		content := "daemon " + strings.Repeat("0123456789", 300_000)
		plan := r.plan("one", "runtime 1", content)
		r.stage(plan)
		equal(r, "digest", digest(r.read(kubeletBinary(plan))), digest(content))
	})
}

func TestFeatureAsksForARebootUntilOneHappens(t *testing.T) {
	onRig(t, func(r *rig) {
		r.Set(func(s *simhost.Settings) { s.FeatureNeedsReboot = true })
		plan := r.plan("one", "runtime 1", "daemon 1")
		equal(r, "first", r.stage(plan).GetRebootRequired(), true)
		equal(r, "repeat", r.stage(plan).GetRebootRequired(), true)
		r.PowerOff()
		r.PowerOn()
		equal(r, "after the boot", r.stage(plan).GetRebootRequired(), false)
		equal(r, "features", r.Settings().Features, []string{"Containers"})
	})
}

// Files inherit their directory's access list, so it must be tight before they are written.
func TestNothingIsWrittenBeforeItsDirectoryIsRestricted(t *testing.T) {
	for name, sddl := range map[string]string{"new folders": "", "an administrator's folders": simhost.DefaultSDDL, "a user's folders": simhost.UserSDDL} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				files := r.Host().Files
				if sddl != "" {
					for _, dir := range []string{home, kubeletHome} {
						r.write(dir+`\theirs.dll`, "theirs")
						r.must(files.SetSecurity(dir, sddl))
					}
				}
				before, checked := r.snapshot(), 0
				r.Intercept(func(change simhost.Change) error {
					if change.Kind == "create" && (winpath.Within(change.Target, home) || winpath.Within(change.Target, kubeletHome)) {
						r.mu.Lock()
						defer r.mu.Unlock()
						checked++
						if security, _ := files.Security(winpath.Dir(change.Target)); security != host.RestrictedSDDL {
							r.Errorf("%s is written under %s", change.Target, security)
						}
					}
					return nil
				})
				r.join()
				r.Intercept(nil)
				equal(r, "some files were checked", checked > 10, true)
				equal(r, "the planted file is still inside", r.exists(kubeletHome+`\theirs.dll`), sddl == simhost.DefaultSDDL)
				r.ok("remove", &pb.AgentRequest{})
				if sddl == simhost.DefaultSDDL {
					// The agent's own directory comes before the journal, and stays restricted.
					r.must(files.SetSecurity(home, sddl))
				}
				equal(r, "the host after removal", r.snapshot(), before)
			})
		})
	}
}

func TestAUsersDirectoryAboveARestrictedOneStopsTheJoin(t *testing.T) {
	onRig(t, func(r *rig) {
		r.write(`C:\var\theirs.txt`, "theirs")
		r.must(r.Host().Files.SetSecurity(`C:\var`, simhost.UserSDDL))
		result := r.fails("stage", r.stageRequest(r.plan("one", "runtime 1", "daemon 1")), reason.AgentFailed)
		r.wantIn(result.GetFailure().GetMessage(), `C:\var belongs to a user who is no administrator`)
		equal(r, "the kubelet's folder exists", r.exists(kubeletHome), false)

		r.must(r.Host().Files.SetSecurity(`C:\var`, simhost.DefaultSDDL))
		r.join()
	})
}

func TestStatePlantedByAUserIsNotBelieved(t *testing.T) {
	onRig(t, func(r *rig) {
		r.write(statePath, `{"format": 1, "hostID": "theirs", "clusterID": "theirs"}`)
		r.must(r.Host().Files.SetSecurity(statePath, simhost.UserSDDL))
		equal(r, "something is stored", r.probe().GetStored() != nil, false)
		r.join()
		equal(r, "host ID", r.probe().GetStored().GetHostId(), "host-1")
	})
}

func TestFullDiskIsNamedAndStagingResumes(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		next := r.plan("two", "runtime 1", "daemon 2")
		r.uploadBlob(digest("daemon 2"), "daemon 2")
		r.Intercept(func(change simhost.Change) error {
			if change.Kind == "write" && winpath.Within(change.Target, home+`\bin`) {
				return host.ErrDiskFull
			}
			return nil
		})
		r.fails("stage", r.stageRequest(next), reason.DiskFull)
		r.wantHealthy("one")
		r.Intercept(nil)
		equal(r, "missing", r.ok("stage", r.stageRequest(next)).GetMissing(), nil)
	})
}

func TestInvalidPlanChangesNothing(t *testing.T) {
	for want, spoil := range map[string]func(*pb.AgentRequest){
		"no revision":               func(q *pb.AgentRequest) { q.Plan = nil },
		"not an absolute":           func(q *pb.AgentRequest) { q.Plan.Files[0].Path = `config\x` },
		`the name ".."`:             func(q *pb.AgentRequest) { q.Plan.Files[0].Path = home + `\..\x` },
		"listed twice":              func(q *pb.AgentRequest) { q.Plan.Files[0].Path = strings.ToUpper(runtimeConfig) },
		"the agent's own":           func(q *pb.AgentRequest) { q.Plan.Files[0].Path = statePath },
		"restricted or purged":      func(q *pb.AgentRequest) { q.Plan.Folders[0].Path = `D:\` },
		"malformed or taken":        func(q *pb.AgentRequest) { q.Plan.Services[0].Name = "a b" },
		"does not come before":      func(q *pb.AgentRequest) { slices.Reverse(q.GetPlan().GetServices()) },
		"NAME=value":                func(q *pb.AgentRequest) { q.Plan.Services[0].Env = []string{"x"} },
		"feature name":              func(q *pb.AgentRequest) { q.Plan.Features = []string{"/Remove"} },
		"firewall rule":             func(q *pb.AgentRequest) { q.Plan.FirewallRules[0].Name = "All" },
		"not an https URL":          func(q *pb.AgentRequest) { q.Plan.Kubelet.ApiServer = "api" },
		"not in a component's":      func(q *pb.AgentRequest) { q.Binaries[0].Path = `C:\Windows\x.exe` },
		"malformed digest":          func(q *pb.AgentRequest) { q.Binaries[0].Sha256 = `..\x` },
		"a size outside":            func(q *pb.AgentRequest) { q.Binaries[0].Size = 1 << 40 },
		"no binary for kubelet.exe": func(q *pb.AgentRequest) { q.Binaries = q.GetBinaries()[:2] },
		"which host and cluster":    func(q *pb.AgentRequest) { q.Target = &pb.Identity{} },
	} {
		t.Run(strings.ReplaceAll(want, `"`, ""), func(t *testing.T) {
			onRig(t, func(r *rig) {
				request := r.stageRequest(r.plan("one", "runtime 1", "daemon 1"))
				spoil(request)
				equal(r, "changes", r.changesDuring(func() {
					r.wantIn(r.fails("stage", request, reason.AgentFailed).GetFailure().GetMessage(), want)
				}), nil)
			})
		})
	}
}

func TestForeignServiceOrFileIsNeverTakenOver(t *testing.T) {
	for want, plant := range map[string]func(*rig){
		"the service kubelet": func(r *rig) {
			r.must(r.Host().Services.Create(host.ServiceConfig{Name: "Kubelet", Command: []string{`C:\k\kubelet.exe`}}))
		},
		"10-casement.conf": func(r *rig) { r.write(cniFile, "theirs") },
	} {
		t.Run(want, func(t *testing.T) {
			onRig(t, func(r *rig) {
				plant(r)
				before := r.snapshot()
				result := r.fails("stage", r.stageRequest(r.plan("one", "runtime 1", "daemon 1")), reason.AgentFailed)
				r.wantIn(result.GetFailure().GetMessage(), want+" exists and is not Casement's")
				equal(r, "the host", r.snapshot(), before)
			})
		})
	}
}

func TestPodsKeepTheirVolumesWhenTheKubeletsDirectoryIsRestricted(t *testing.T) {
	const pods = kubeletHome + `\pods`
	for name, running := range map[string]bool{"a new host": false, "a host with pods": true} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				if running {
					r.write(pods+`\1\token`, "a pod's")
				}
				plan := r.plan("one", "runtime 1", "daemon 1")
				plan.Folders = append(plan.Folders, &pb.Folder{Path: pods, Restricted: true, PodVolumes: true})
				before := r.snapshot()
				changes := r.changesDuring(func() { r.apply(plan) })
				if running {
					equal(r, "the pods' folder came first", slices.Index(changes, "secure "+pods) < slices.Index(changes, "secure "+kubeletHome), true)
				}
				after := r.snapshot()
				equal(r, "access", []string{after[kubeletHome], after[pods]}, []string{host.RestrictedSDDL, host.PodVolumesSDDL})
				r.ok("remove", &pb.AgentRequest{})
				equal(r, "the host after removal", r.snapshot(), before)
			})
		})
	}
}

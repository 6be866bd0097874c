package agent_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	wmcoDaemon  = "windows-instance-config-daemon"
	wmcoNetwork = "OVNKubernetesHybridOverlayNetwork"
	wmcoShim    = `C:\k\containerd\containerd-shim-runhcs-v1.exe`
)

var wmcoServices = []string{"containerd", "kubelet", "hybrid-overlay-node", "kube-proxy"}

// nativeService is a binary that is a Windows service by itself, as WMCO's are.
func nativeService(ctx context.Context, p *simhost.Process) int {
	if strings.HasSuffix(p.Args[0], "containerd.exe") {
		p.ServeCRI(pipe)
	}
	_ = p.Host.Services.Serve(ctx, "", func(ctx context.Context) error { <-ctx.Done(); return nil })
	return 0
}

// asWMCOLeftIt lays out a serving node with a DaemonSet's pod, and returns the pool's plan.
func (r *rig) asWMCOLeftIt() *pb.Plan {
	r.Helper()
	for _, name := range append(wmcoServices, wmcoDaemon) {
		binary := `C:\k\` + name + ".exe"
		if name == "containerd" {
			binary = `C:\k\containerd\containerd.exe`
		}
		r.write(binary, "native")
		r.must(r.Host().Services.Create(host.ServiceConfig{Name: name, Command: []string{binary, "--windows-service"}}))
		r.must(r.Host().Services.Start(name))
	}
	for _, path := range []string{`C:\k\kube-proxy.conf`, `C:\k\cni\config\cni.conf`, `C:\k\notes.txt`, `C:\Temp\hns.psm1`, `C:\Temp\notes.txt`, wmcoShim} {
		r.write(path, "found")
	}
	r.write(clientCert, r.certificate("win-1", time.Now().Add(24*time.Hour)))
	r.write(`C:\k\imported-certs.pem`, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("old root")})))
	r.must(r.Host().Roots.Add(r.Context(), "old root"))
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "JAVA_HOME"} {
		r.must(r.Host().System.SetVariable(name, "found"))
	}
	r.must(r.StartSandbox(wmcoShim))
	r.makeWMCONetworks()
	r.must(r.Host().HNS.AddHostEndpoint(wmcoNetwork, "VIPEndpoint"))

	plan := r.overlayPlan("one", "daemon 1")
	plan.Overlay.Network, plan.Overlay.Networks, plan.Overlay.Endpoint = wmcoNetwork, []string{"Base" + wmcoNetwork, wmcoNetwork}, "VIPEndpoint"
	return plan
}

func (r *rig) makeWMCONetworks() {
	r.Helper()
	r.must(r.CreateNetwork("Base"+wmcoNetwork, host.Network{}, true))
	r.must(r.CreateNetwork(wmcoNetwork, host.Network{Subnet: "10.132.1.0/24", ManagementIP: "192.0.2.7"}, false))
	time.Sleep(10 * time.Second)
}

func (r *rig) wmcoPIDs() (pids []int) {
	for _, name := range wmcoServices {
		status, _ := r.Host().Services.Status(name)
		pids = append(pids, status.PID)
	}
	return pids
}

func (r *rig) wantStage(stage string) {
	r.Helper()
	facts := r.probe()
	equal(r, "stage and health", []string{facts.GetMigration(), facts.GetHealthMessage()}, []string{stage, ""})
}

func (r *rig) filesIn(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.snapshot())), func(path string) bool { return !strings.HasPrefix(path, dir) })
}

func (r *rig) wantVariables(names ...string) {
	r.Helper()
	equal(r, "the machine's variables", slices.Sorted(maps.Keys(r.List(simhost.Variables))), names)
}

func TestSecuringAndStagingDisturbNothingThatRuns(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.asWMCOLeftIt()
		equal(r, "stage", r.probe().GetMigration(), "Pending")
		r.wantIn(r.fails("stage", r.stageRequest(plan), reason.AgentFailed).GetFailure().GetMessage(), "not Casement's")
		pids, before := r.wmcoPIDs(), r.snapshot()
		r.ok("secure", &pb.AgentRequest{Plan: plan})
		r.stage(plan)
		time.Sleep(10 * time.Minute)
		r.wantStage("Secured")
		equal(r, "processes", r.wmcoPIDs(), pids)
		delete(before, "service "+wmcoDaemon)
		after := r.snapshot()
		for name, was := range before {
			if strings.HasPrefix(name, `C:\`) || strings.HasPrefix(name, "service ") {
				equal(r, name, after[name], was)
			}
		}
		equal(r, "the daemon", after["service "+wmcoDaemon], "")
		equal(r, "changes by a second request", r.changesDuring(func() { r.ok("secure", &pb.AgentRequest{Plan: plan}) }),
			[]string{"create " + statePath + ".casement-new", "write " + statePath + ".casement-new", "rename " + statePath})
	})
}

func TestAHostThatBootedBeforeOrAfterItWasSecuredComesBack(t *testing.T) {
	for _, bootFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("boot first: ", bootFirst), func(t *testing.T) {
			onRig(t, func(r *rig) {
				request := &pb.AgentRequest{Plan: r.asWMCOLeftIt()}
				if !bootFirst {
					r.ok("secure", request)
				}
				r.PowerOff()
				r.PowerOn()
				if bootFirst {
					r.ok("secure", request)
				}
				time.Sleep(time.Minute)
				r.wantIn(r.probe().GetHealthMessage(), "WMCO's kube-proxy is stopped")
				equal(r, "a CNI config", r.exists(`C:\k\cni\config\cni.conf`), false)
				r.makeWMCONetworks()
				r.wantStage("Secured")
				equal(r, "kube-proxy's config", r.read(`C:\k\kube-proxy.conf`), "10.132.1.0/24 10.132.1.3")
				equal(r, "the metadata route", r.hasRoute(), true)
			})
		})
	}
}

func TestFinishingDeletesOnlyWhatWasWMCOsAndOnlyAfterTheMove(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.asWMCOLeftIt()
		r.ok("secure", &pb.AgentRequest{Plan: plan})
		r.wantIn(r.fails("finish", &pb.AgentRequest{}, reason.AgentFailed).GetFailure().GetMessage(), "not been moved over")
		r.apply(plan)
		r.wantStage("Moved")
		r.wantIn(r.read(kubeconfig), "kubelet-client-current.pem")
		r.ok("finish", &pb.AgentRequest{})
		r.wantStage("")
		r.wantVariables("JAVA_HOME")
		equal(r, "files", slices.Concat(r.filesIn(`C:\k\`), r.filesIn(`C:\Temp\`)), []string{`C:\k\notes.txt`, `C:\Temp\notes.txt`})
		equal(r, "roots", slices.Sorted(maps.Keys(r.List(simhost.Roots))), []string{"root 1"})
		r.wantIn(r.fails("revert", &pb.AgentRequest{}, reason.AgentFailed).GetFailure().GetMessage(), "none of WMCO's files")
	})
}

// atEachStage runs a test on a host that has come each part of the way.
func atEachStage(t *testing.T, test func(r *rig, found map[string]string)) {
	for steps, stage := range []string{"Pending", "Secured", "Moved"} {
		t.Run(stage, func(t *testing.T) {
			onRig(t, func(r *rig) {
				plan := r.asWMCOLeftIt()
				found := r.snapshot()
				if steps > 0 {
					r.ok("secure", &pb.AgentRequest{Plan: plan})
				}
				if steps > 1 {
					r.apply(plan)
				}
				test(r, found)
			})
		})
	}
}

func TestRemovingAnAdoptedHostLeavesNoKubeletAndNoKey(t *testing.T) {
	atEachStage(t, func(r *rig, _ map[string]string) {
		r.ok("remove", &pb.AgentRequest{})
		r.wantVariables("JAVA_HOME")
		equal(r, "what is left",
			slices.Concat(r.binaries(), r.Networks(), r.filesIn("service "), r.filesIn(kubeletHome+`\`), r.filesIn(home), r.filesIn(`C:\k\`)),
			[]string{`C:\k\notes.txt`})
	})
}

func TestRevertingGivesWMCOWhatItHad(t *testing.T) {
	atEachStage(t, func(r *rig, found map[string]string) {
		r.ok("revert", &pb.AgentRequest{})
		r.wantVariables("HTTPS_PROXY", "HTTP_PROXY", "JAVA_HOME", "NO_PROXY")
		after := r.snapshot()
		// The two configs are written afresh, and the runtime's directory stays as at any removal.
		for _, all := range []map[string]string{found, after} {
			maps.DeleteFunc(all, func(name, _ string) bool {
				return strings.HasSuffix(name, ".conf") || strings.HasPrefix(name, `D:\k8s`)
			})
		}
		equal(r, "the host", after, found)
		equal(r, "a service that does not run", slices.Contains(r.wmcoPIDs(), 0), false)
		equal(r, "networks", len(r.Networks()), 2)
	})
}

func TestAMigrationSurvivesAPowerCutAnywhere(t *testing.T) {
	t.Parallel()
	stride := 3
	if testing.Short() {
		stride = 31
	}
	for _, verb := range []string{"secure", "activate"} {
		for n, cut := 0, true; cut; n += stride {
			inBubble(t, func(r *rig) {
				request := &pb.AgentRequest{Plan: r.asWMCOLeftIt()}
				if verb == "activate" {
					r.ok("secure", request)
					r.stage(request.GetPlan())
				}
				r.CutPowerAfter(n)
				r.send(verb, request)
				cut = !r.On()
				r.CutPowerAfter(-1)
				r.PowerOn()
				r.makeWMCONetworks()
				r.ok(verb, request)
				time.Sleep(time.Minute)
				r.wantStage(map[string]string{"secure": "Secured", "activate": "Moved"}[verb])
			})
		}
	}
}

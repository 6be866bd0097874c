package agent_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// A script that begins with countRun leaves a line in runsFile each time that it starts.
	runsFile = `C:\runs.txt`
	countRun = `Add-Content ` + runsFile + ` "run"` + "\n"
	slowRun  = countRun + "Start-Sleep -Seconds 60\n"
)

func scriptRun(id, text string) *pb.ScriptRequest {
	return &pb.ScriptRequest{Name: "script-a", RunId: id, Text: []byte(text), TimeoutSeconds: 600, Once: true}
}

// askScript returns the report as "STATE message", after which the resident agent has a second to act.
func (r *rig) askScript(script *pb.ScriptRequest) string {
	r.Helper()
	report := r.ok("script", &pb.AgentRequest{Script: script}).GetScript()
	time.Sleep(time.Second)
	return strings.TrimSpace(strings.TrimPrefix(report.GetState().String(), "SCRIPT_STATE_") + " " + report.GetMessage())
}

func (r *rig) wantReports(script *pb.ScriptRequest, want ...string) {
	r.Helper()
	for _, report := range want {
		equal(r, "the report", r.askScript(script), report)
	}
}

func (r *rig) scriptRuns() int {
	if !r.exists(runsFile) {
		return 0
	}
	return strings.Count(r.read(runsFile), "\n")
}

func (r *rig) powerShellRuns() bool { return slices.Contains(r.binaries(), "powershell.exe") }

func (r *rig) killResident() {
	status, err := r.Host().Services.Status(local.ResidentName)
	r.must(err)
	r.must(r.Host().Processes.Kill(status.PID))
}

func TestAScriptRunsOnceForEachVersionOfItsTextAndDisturbsNoService(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		r.wantReports(scriptRun("1", slowRun), "RUNNING", "RUNNING")
		r.wantReports(scriptRun("2", countRun), "WAITING script-a")
		time.Sleep(time.Minute)
		r.wantReports(scriptRun("1", slowRun), "SUCCEEDED")
		r.wantReports(scriptRun("2", countRun), "RUNNING", "SUCCEEDED")
		r.wantReports(scriptRun("3", slowRun), "SUCCEEDED")
		equal(r, "runs", r.scriptRuns(), 2)

		for _, id := range []string{"4", "5"} {
			hook := scriptRun(id, countRun)
			hook.Once = false
			r.wantReports(hook, "RUNNING", "SUCCEEDED", "SUCCEEDED")
		}
		equal(r, "runs", r.scriptRuns(), 4)
		r.wantEvents()
		equal(r, "repairs", r.wantHealthy("one").GetRepairs(), nil)
	})
}

func TestAScriptThatAsksForARebootIsPendingUntilThen(t *testing.T) {
	onRig(t, func(r *rig) {
		script := scriptRun("1", countRun+"exit 3010")
		plan := r.plan("one", "runtime 1", "daemon 1")
		plan.Scripts = []*pb.Script{{Name: script.GetName(), Sha256: digest(string(script.GetText()))}}
		equal(r, "pending", r.apply(plan).GetPendingScripts(), []string{"script-a"})
		r.wantReports(script, "RUNNING", "NEEDS_REBOOT")
		script.RunId = "2"
		r.wantReports(script, "NEEDS_REBOOT")
		equal(r, "pending", r.probe().GetPendingScripts(), []string{"script-a"})
		r.PowerOff()
		r.PowerOn()
		equal(r, "pending", r.probe().GetPendingScripts(), nil)
		r.wantReports(script, "SUCCEEDED")
		equal(r, "runs", r.scriptRuns(), 1)
	})
}

func TestAFailedScriptIsQuotedAndLoggedWithoutSecrets(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.plan("one", "runtime 1", "daemon 1")
		file := &pb.HostFile{Path: `C:\app\key`, Content: []byte("from-a-file"), Sha256: digest("from-a-file"), Secret: true}
		plan.HostSettings = &pb.HostSettings{Files: []*pb.HostFile{file}}
		r.apply(plan)
		script := scriptRun("1", "Get-Content C:\\app\\key\nWrite-Output \"bad token $env:TOKEN\"\nexit 1603")
		script.Env = []string{"TOKEN=hunter2=="}
		const failure = "FAILED exited with code 1603: ***** | bad token *****"
		r.wantReports(script, "RUNNING", failure, failure)
		script.RunId = "2"
		r.wantReports(script, "RUNNING", failure)

		log := string(r.ok("logs", &pb.AgentRequest{Log: &pb.LogQuery{Service: "script-a"}}).GetLog())
		equal(r, "runs in the log", strings.Count(log, "script-a has started\n*****\r\nbad token *****\r\n"), 2)
		for path, content := range r.snapshot() {
			if strings.Contains(content, "hunter2") || strings.HasSuffix(path, ".ps1") {
				r.Errorf("%s is left: %s", path, content)
			}
		}
		unknown := r.fails("logs", &pb.AgentRequest{Log: &pb.LogQuery{Service: "script-b"}}, reason.AgentFailed)
		r.wantIn(unknown.GetFailure().GetMessage(), "script-a")
	})
}

func TestAScriptIsStoppedAtItsTimeout(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		script := scriptRun("1", "Write-Output \"waiting\"\n"+slowRun)
		script.TimeoutSeconds = 30
		r.wantReports(script, "RUNNING")
		time.Sleep(28 * time.Second)
		equal(r, "PowerShell runs", r.powerShellRuns(), true)
		time.Sleep(2 * time.Second)
		equal(r, "PowerShell runs", r.powerShellRuns(), false)
		r.wantReports(script, "FAILED did not end within 30s, and was stopped: waiting")
	})
}

func TestAScriptThatIsCutShortFailsAndIsNotStartedAgain(t *testing.T) {
	for name, cut := range map[string]func(*rig){
		"a crash":     (*rig).killResident,
		"a stop":      func(r *rig) { r.must(r.Host().Services.Stop(local.ResidentName)) },
		"a power cut": func(r *rig) { r.PowerOff(); r.PowerOn() },
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				r.join()
				script := scriptRun("1", slowRun)
				r.wantReports(script, "RUNNING")
				cut(r)
				time.Sleep(10 * time.Second)
				r.wantIn(r.askScript(script), "FAILED was cut short")
				equal(r, "PowerShell runs", r.powerShellRuns(), false)
				equal(r, "runs", r.scriptRuns(), 1)
				r.wantReports(scriptRun("2", slowRun), "RUNNING")
				equal(r, "runs", r.scriptRuns(), 2)
			})
		})
	}
}

func TestAPowerCutAtAnyStepStartsAScriptAtMostOnce(t *testing.T) {
	t.Parallel()
	stride := 1
	if runtime.GOOS == "windows" || testing.Short() {
		stride = 5
	}
	for step, reached := 0, true; reached; step += stride {
		inBubble(t, func(r *rig) {
			r.join()
			script := scriptRun("1", countRun)
			r.CutPowerAfter(step)
			r.send("script", &pb.AgentRequest{Script: script})
			time.Sleep(time.Second)
			if reached = !r.On(); !reached {
				return
			}
			r.PowerOn()
			time.Sleep(time.Second)
			r.askScript(script)
			report, runs := r.askScript(script), r.scriptRuns()
			if runs > 1 || !strings.HasPrefix(report, "FAILED was cut short") && (report != "SUCCEEDED" || runs == 0) {
				r.Errorf("after a cut at step %d: %s, with %d runs", step, report, runs)
			}
		})
	}
}

func TestAQueuedScriptDoesNotStartLongAfterItWasAskedFor(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		r.Intercept(func(change simhost.Change) error {
			if change.Kind == "service-start" {
				return host.ErrLocked
			}
			return nil
		})
		r.fails("script", &pb.AgentRequest{Script: scriptRun("1", countRun)}, reason.AgentFailed)
		r.Intercept(nil)
		time.Sleep(time.Hour)
		r.must(r.Host().Services.Start(local.ResidentName))
		time.Sleep(time.Minute)
		equal(r, "runs", r.scriptRuns(), 0)
		r.wantReports(scriptRun("1", countRun), "RUNNING", "SUCCEEDED")
	})
}

func TestAScriptBringsTheResidentAgentUpToDateAndLeavesWithTheHost(t *testing.T) {
	onRig(t, func(r *rig) {
		before := r.snapshot()
		script := scriptRun("1", "Start-Sleep -Seconds 60")
		r.fails("script", &pb.AgentRequest{Script: script}, reason.NotStaged)
		r.join()
		equal(r, "a directory before any script", r.exists(state.Scripts), false)
		r.fails("script", &pb.AgentRequest{Script: &pb.ScriptRequest{Name: `..\a`, RunId: "1", TimeoutSeconds: 1}}, reason.AgentFailed)
		r.uploadAgent("agent 2")
		r.wantReports(script, "RUNNING")
		equal(r, "outdated", r.wantHealthy("one").GetAgentOutdated(), false)
		equal(r, "PowerShell runs", r.powerShellRuns(), true)
		r.ok("remove", &pb.AgentRequest{})
		equal(r, "processes", r.binaries(), nil)
		equal(r, "the host", r.snapshot(), before)
	})
}

// A later release that misread this form would run every installer again.
func TestTheStoredRecordOfScriptsIsRead(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		r.write(state.Scripts+`\runs.json`, `{
			"last": {"script-a": {"id": "1", "ended": true, "failure": "exited with code 2"}},
			"succeeded": {"script-a/`+digest("exit 0")+`": "", "script-a/`+digest("exit 3010")+`": "1"}
		}`)
		r.wantReports(scriptRun("1", "exit 2"), "FAILED exited with code 2")
		r.wantReports(scriptRun("2", "exit 0"), "SUCCEEDED")
		r.wantReports(scriptRun("2", "exit 3010"), "NEEDS_REBOOT")

		r.write(state.Scripts+`\runs.json`, `{"last":`)
		damaged := r.fails("script", &pb.AgentRequest{Script: scriptRun("2", "exit 0")}, reason.AgentFailed)
		r.wantIn(damaged.GetFailure().GetMessage(), "runs.json is damaged")
	})
}

package ssh

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/lab/sshd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestAJoinTakesFiveCommandsAndReportsInFull(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.Set(func(s *simhost.Settings) { s.ClockOffset = -time.Hour })
	probed, staged, activated := m.join()

	equal(r, "commands", m.verbs(), "probe stage stage probe activate")
	equal(r, "commands reported", probed.GetCommands()+staged.GetCommands()+activated.GetCommands(), 5)
	equal(r, "host name", probed.GetFacts().GetHostname(), "win-1")
	equal(r, "host key", probed.GetHostKey(), sshkey.Authorized(m.hostKey))
	equal(r, "login key", probed.GetLoginKey(), ssh.FingerprintSHA256(r.key))
	equal(r, "address", probed.GetDialedAddress(), m.address)
	equal(r, "skew", probed.GetClockSkew().AsDuration().Round(time.Minute), -time.Hour)
	equal(r, "payload", probed.GetPayloadBytes(), int64(len(kubeletBinary)))
	equal(r, "the probe sent the agent and no plan", probed.GetBytesSent(), int64(len(agentBinary)))
	equal(r, "MiB staged", staged.GetBytesSent()>>20, 1)
	equal(r, "healthy", activated.GetFacts().GetHealthy(), true)
	equal(r, "the kubelet is in place", m.holds(kubeletPath, kubeletBinary), true)
	equal(r, "inbox", m.inbox(), agentName)
	equal(r, "progress was told", strings.Contains(r.events.String(), "sent 1.0 of 1.0 MiB: kubelet.exe"), true)
	m.awaitNoConnection()

	equal(r, "jobs_total", r.metric("jobs_total", "stage", "Succeeded"), 1)
	equal(r, "job_duration_seconds", r.metric("job_duration_seconds"), 3)
	equal(r, "commands_total", r.metric("commands_total"), 5)
	equal(r, "downloads_total", r.metric("downloads_total"), 1)
	equal(r, "sent_bytes_total", int64(r.metric("sent_bytes_total")), probed.GetBytesSent()+staged.GetBytesSent()+activated.GetBytesSent())
	equal(r, "busy_workers", r.metric("busy_workers"), 0)

	again := r.succeeds(stage, m.jobWithPlan())
	equal(r, "a second stage sends only its request", again.GetBytesSent() < 1<<10 && again.GetCommands() == 1, true)
}

func TestOneCommandFormSuitsEveryShellAndProfile(t *testing.T) {
	plain := regexp.MustCompile(`^(\.\\casement-inbox\\agent-[0-9a-f]+\.exe [a-z]+ [a-z][a-z0-9]+\n)+$`)
	for _, powerShell := range []bool{false, true} {
		for _, old := range []bool{false, true} {
			t.Run(fmt.Sprintf("PowerShell=%t,old=%t", powerShell, old), func(t *testing.T) {
				r := newRig(t)
				m := r.newMachine()
				m.useAccount(sshd.Account{Name: `CORP\José O'Neil`, Profile: `C:\Users\José O'Neil (Ops)`})
				m.server.Change(func(b *sshd.Behaviour) { b.PowerShell, b.Old = powerShell, old })
				m.join()
				if !plain.MatchString(m.commands.String()) {
					t.Errorf("a command is not in the plain form:\n%s", &m.commands)
				}
			})
		}
	}
}

func TestTheResultFileDecidesNotTheExitCode(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.server.Change(func(b *sshd.Behaviour) { b.PowerShell = true })
	r.fails(activate, m.jobWithPlan(), reason.NotStaged)

	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int { runAgent(ctx, p); return 7 })
	r.succeeds(probe, m.job())
	m.server.Change(func(b *sshd.Behaviour) { b.DropExitStatuses = 1 })
	r.succeeds(probe, m.job())

	m.replaceAgent(func(_ context.Context, p *simhost.Process) int {
		fmt.Fprintln(p.Output, "\x1b[31mblocked by group policy:", p.Args[2])
		return 0
	})
	outcome := r.failsSteadily(m.job(), reason.NoResult, "blocked by group policy")
	equal(r, "an escape gets through", strings.Contains(outcome.GetFailure().GetMessage(), "\x1b"), false)
	equal(r, "inbox, without the unread requests", m.inbox(), agentName)
}

func TestNothingTravelsThroughStandardInput(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.server.Change(func(b *sshd.Behaviour) { b.PowerShell, b.StallStdin = true, true })
	m.join()
	equal(r, "the kubelet is in place", m.holds(kubeletPath, kubeletBinary), true)
}

func TestBinariesOutliveTheSSHSession(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	_, _, activated := m.join()
	m.awaitNoConnection()
	later := r.succeeds(probe, m.job()).GetFacts()
	equal(r, "healthy", later.GetHealthy(), true)
	equal(r, "the same kubelet runs", later.GetKubeletStarted() != nil && proto.Equal(later.GetKubeletStarted(), activated.GetFacts().GetKubeletStarted()), true)
}

func TestAnAttemptThatOutlivesItsConnectionCannotUndoTheRetry(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	r.succeeds(stage, m.jobWithPlan())

	began, release, exit := make(chan struct{}), make(chan struct{}), make(chan int)
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		close(began)
		<-release
		exit <- runAgent(ctx, p)
		return 0
	})
	first := r.start(remove, m.job())
	<-began
	m.link.Cut()
	r.expect(first(), reason.ConnectionLost)

	m.impostor.Store(nil)
	r.succeeds(activate, m.jobWithPlan())
	close(release)
	equal(r, "the late removal's exit code", <-exit, 1)
	equal(r, "healthy", r.succeeds(probe, m.job()).GetFacts().GetHealthy(), true)
}

func TestALinkThatDropsInARebootIsNoFailure(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	r.succeeds(stage, m.jobWithPlan())
	boots, job := m.Boots(), m.job()

	// A reboot that never began must be tried again.
	m.server.Change(func(b *sshd.Behaviour) { b.CutAtStep = 1 })
	r.fails(reboot, job, reason.ConnectionLost)

	release := m.holdAgent()
	rebooting := r.start(reboot, job)
	r.eventually("the command is accepted", func() bool { return r.metric("commands_total") == 3 })
	m.link.Cut()
	equal(r, "facts", r.expect(rebooting(), "").GetFacts(), nil)
	release()
	r.eventually("the host is back", func() bool { return m.Boots() > boots && r.start(probe, m.job())().GetFailure() == nil })

	job.Request.Sequence = m.sequence.Add(1)
	r.succeeds(reboot, job)
	r.succeeds(probe, m.job())
	equal(r, "boots after the same job came again", m.Boots(), boots+1)
}

func TestAnotherMachineWithTheSameKeyNeverSeesTheJoinToken(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	var seen recorder
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		_, _ = seen.Write(must(os.ReadFile(m.LocalPath(m.inInbox(hostfile.Request(p.Args[2]))))))
		return runAgent(ctx, p)
	})
	job := m.jobWithPlan()
	job.Request.JoinToken, job.Request.Target.SmbiosUuid = joinToken, "another-machine"
	outcome := r.fails(activate, job, reason.WrongHost)
	equal(r, "commands", m.verbs(), "probe")
	equal(r, "facts", outcome.GetFacts().GetSmbiosUuid(), m.Settings().SMBIOSUUID)
	equal(r, "it saw the target", strings.Contains(seen.String(), "another-machine"), true)
	equal(r, "it saw the token", strings.Contains(seen.String(), joinToken), false)
}

// answerWith makes the agent's every result for a verb the given bytes.
func (m *machine) answerWith(verb string, result []byte) {
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		if p.Args[1] != verb {
			return runAgent(ctx, p)
		}
		m.write(m.inInbox(hostfile.Result(p.Args[2])), result)
		return 0
	})
}

func TestSecretsReachNoLogOrEvent(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.join()
	m.answerWith("activate", must(proto.Marshal(&casementv1.AgentResult{Failure: &casementv1.Failure{Message: "bad token " + joinToken}})))
	job := m.jobWithPlan()
	job.Request.JoinToken = joinToken
	r.fails(activate, job, reason.AgentFailed, "bad token")
	job = m.jobWithPlan()
	job.Request.Plan.Components[0].Url = "https://user:url-secret@127.0.0.1:1/k.exe?sig=url-secret"
	job.Request.Plan.Components[0].Sha256 = digest(nil)
	r.fails(stage, job, reason.PayloadUnavailable, "https://127.0.0.1:1/k.exe")
	r.stop()

	keyLine := strings.Split(string(must(os.ReadFile(filepath.Join(r.dir, "private-key.pem")))), "\n")[3]
	for _, secret := range []string{joinToken, "url-secret", keyLine} {
		if strings.Contains(r.log.String()+r.events.String(), secret) {
			t.Errorf("%q was written out", secret)
		}
	}
}

func TestAnAdHocJobBringsBackALogAsPlainText(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.join()
	m.write(`C:\k\kubelet.log`, []byte("one\r\ntwo\r\n\x1b[2Jthree\r\n"))
	job := m.job()
	job.Request.Log = &casementv1.LogQuery{Service: "kubelet", Lines: 2}
	outcome := r.expect(r.startFor(replica, casementv1.Verb_VERB_LOGS, job)(), "")
	equal(r, "log", string(outcome.GetLog()), "two\n\ufffd[2Jthree\n")
}

func TestAResultIsNotTakenOnTrust(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.answerWith("stage", make([]byte, 8<<20))
	r.fails(stage, m.jobWithPlan(), reason.AgentFailed, "larger than the limit")
	m.answerWith("stage", []byte("\xff\xff junk"))
	r.fails(stage, m.jobWithPlan(), reason.AgentFailed, "cannot be decoded")
	m.answerWith("stage", must(proto.Marshal(&casementv1.AgentResult{Facts: &casementv1.Facts{}, Missing: []string{`..\..\x`}})))
	r.fails(stage, m.jobWithPlan(), reason.AgentFailed, "not in the plan")

	long := &casementv1.AgentResult{Facts: &casementv1.Facts{Hostname: "whole"}, Log: []byte(strings.Repeat("a", hostfile.MaxLog))}
	m.answerWith("probe", must(proto.Marshal(long)))
	equal(r, "a long result's host name", r.succeeds(probe, m.job()).GetFacts().GetHostname(), "whole")
}

func TestAWrongPayloadIsRefusedBeforeAnyConnection(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	job := m.jobWithPlan()
	job.Request.Plan.Components[0].Sha256 = digest([]byte("another"))
	r.fails(probe, job, reason.ChecksumMismatch, "kubelet", digest(kubeletBinary))
	r.fails(stage, job, reason.ChecksumMismatch)
	job.Request.Plan.Components[0].Url += ".absent"
	r.fails(stage, job, reason.PayloadUnavailable)
	accepted, _ := m.link.Connections()
	equal(r, "connections", accepted, 0)

	equal(r, "payload size without the download", r.succeeds(probe, job).GetPayloadBytes(), 0)
}

func TestRemovalAndChecksLeaveNoInbox(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	job := m.firstContact()
	job.LeaveNoTrace = true
	r.succeeds(probe, job)
	equal(r, "inbox after a check", m.inbox(), noInbox)

	m.join()
	stale := m.job()
	stale.Request.Sequence = 0
	r.fails(remove, stale, reason.StaleRequest)
	equal(r, "inbox after a refused removal", m.inbox(), agentName)

	// Antivirus holds a file until the first attempt to delete the directory has failed.
	m.write(m.inInbox("held.part"), nil)
	unlock := m.LockFile(m.inInbox("held.part"))
	removing := r.start(remove, m.job())
	r.eventually("only the held file is left", func() bool { return m.inbox() == "held.part" })
	unlock()
	r.expect(removing(), "")
	equal(r, "inbox after removal", m.inbox(), noInbox)
}

func TestAJobThatMakesNoSenseFailsCleanly(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	for _, verb := range []casementv1.Verb{0, casementv1.Verb_VERB_DRAIN, casementv1.Verb_VERB_KEYS, 99} {
		r.fails(verb, m.job(), reason.NoWorker, "does not do")
	}
	r.fails(probe, nil, reason.InvalidEntry)
	r.fails(probe, &casementv1.HostAssignment{}, reason.InvalidEntry)
	job := m.job()
	job.HostKey = "not a key"
	r.fails(probe, job, reason.InvalidEntry, "host key")
	accepted, _ := m.link.Connections()
	equal(r, "connections", accepted, 0)
}

func TestShutdownInterruptsAJobAndClosesItsConnection(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.holdAgent()
	running := r.start(probe, m.job())
	r.eventually("the agent runs", func() bool { return m.verbs() == "probe" })
	equal(r, "busy_workers", r.metric("busy_workers"), 1)
	r.stop()
	r.expect(running(), reason.Interrupted)
	m.awaitNoConnection()
}

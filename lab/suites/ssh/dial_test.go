package ssh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sshd"
	"github.com/casement-project/casement/services/configurator"
)

func TestAShellProfilesTextIsSkippedOrNamed(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.server.Change(func(b *sshd.Behaviour) { b.Preamble = "Loading personal and system profiles took 812ms.\r\n" })
	m.join()

	m.server.Change(func(b *sshd.Behaviour) { b.Preamble = strings.Repeat("Welcome!\r\n", 10_000) })
	r.failsSteadily(m.job(), reason.ShellNoise, m.address)
	m.awaitNoConnection()
}

func TestARefusedKeyNamesKeyUserAndFile(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.server.Change(func(b *sshd.Behaviour) { b.RefuseKeys = true })
	outcome := r.failsSteadily(m.firstContact(), reason.KeyRefused, m.address, "Administrator", ssh.FingerprintSHA256(r.key))
	equal(r, "host key", outcome.GetHostKey(), sshkey.Authorized(m.hostKey))
	equal(r, "login key", outcome.GetLoginKey(), "")
	for _, part := range []string{sshd.AuthorizedKeys, "UTF-16", "SYSTEM"} {
		equal(r, "the remedy names "+part, strings.Contains(reason.KeyRefused.Remedy(), part), true)
	}
	m.awaitNoConnection()
}

func TestAKeyThatIsInstalledLateWorksOnTheNextAttempt(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.authorize()
	r.fails(probe, m.firstContact(), reason.KeyRefused)
	m.authorize(r.key)
	r.succeeds(probe, m.firstContact())
}

func TestAResetLoginIsNotARefusedKey(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	m.useAccount(sshd.Account{Name: `CORP\ops`, Profile: `C:\Users\ops`})
	m.server.Change(func(b *sshd.Behaviour) { b.ResetOnLogin = true })
	r.failsSteadily(m.job(), reason.LoginReset, `CORP\ops`)
}

func TestATimeOutIsNotARefusal(t *testing.T) {
	r := newRig(t, impatient)
	m := r.newMachine()
	check(m.link.Set(link.Refusing))
	r.failsSteadily(m.job(), reason.ConnectionRefused, m.address+":22022")
	check(m.link.Set(link.Blackhole))
	r.failsSteadily(m.job(), reason.Unreachable, "did not answer within 4s")
}

func TestThePinnedTypeIsAskedForAndAChangedKeyStopsEverything(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	all := []ssh.PublicKey{m.hostKey, m.newHostKey(sshd.ECDSA), m.newHostKey(sshd.RSA)}
	equal(r, "first contact's key", r.succeeds(probe, m.firstContact()).GetHostKey(), sshkey.Authorized(m.hostKey))
	job := m.job()
	for _, key := range all {
		for _, job.HostKey = range []string{sshkey.Authorized(key), ssh.FingerprintSHA256(key)} {
			equal(r, "the key for "+job.GetHostKey(), r.succeeds(probe, job).GetHostKey(), sshkey.Authorized(key))
		}
	}

	commands, rebuilt := m.verbs(), m.newHostKey(sshd.Ed25519)
	check(os.Remove(m.LocalPath(sshd.RSA.HostKeyPath())))
	for _, key := range []ssh.PublicKey{all[0], all[2]} {
		for _, job.HostKey = range []string{sshkey.Authorized(key), ssh.FingerprintSHA256(key)} {
			outcome := r.failsSteadily(job, reason.HostKeyChanged, ssh.FingerprintSHA256(rebuilt), ssh.FingerprintSHA256(key))
			equal(r, "the key offered", outcome.GetHostKey(), sshkey.Authorized(rebuilt))
		}
	}
	equal(r, "commands", m.verbs(), commands)
	m.awaitNoConnection()
}

func TestASilentServerTimesOutAndLeavesNoConnection(t *testing.T) {
	r := newRig(t, impatient)
	m := r.newMachine()
	check(m.link.Set(link.Stalled))
	r.failsSteadily(m.job(), reason.Unreachable, "accepted the connection")
	check(m.link.Set(link.Up))
	m.awaitNoConnection()
}

func TestALinkThatDiesInACommandIsNoticed(t *testing.T) {
	r := newRig(t, impatient)
	m := r.newMachine()
	m.holdAgent()
	running := r.start(probe, m.job())
	r.eventually("the command is accepted", func() bool { return r.metric("commands_total") == 1 })
	check(m.link.Set(link.Blackhole))
	r.expect(running(), reason.ConnectionLost, "stopped answering")
}

func TestAHungSFTPServerIsNoticedThoughSSHAnswers(t *testing.T) {
	r := newRig(t, impatient)
	m := r.newMachine()
	release := make(chan struct{})
	defer close(release)
	m.Intercept(func(simhost.Change) error { <-release; return errors.New("too late") })
	r.fails(probe, m.job(), reason.ConnectionLost, "stopped answering")
}

func TestACommandMayOutlastTheSilenceLimit(t *testing.T) {
	r := newRig(t, impatient)
	m := r.newMachine()
	m.Set(func(s *simhost.Settings) { s.FeatureDelay, s.FeatureNeedsReboot = 6*time.Second, true })
	job := m.jobWithPlan()
	job.Request.Plan.Features = []string{"Containers"}
	equal(r, "reboot required", r.succeeds(stage, job).GetRebootRequired(), true)
}

func TestOfSeveralAddressesTheOneWithThePinnedKeyIsUsed(t *testing.T) {
	r := newRig(t)
	machines := []*machine{r.newMachine(), r.newMachine(), r.newMachine(), r.newMachine()}
	check(machines[2].link.Set(link.Refusing))
	check(machines[3].link.Set(link.Blackhole))
	r.dns.Set("win.lab.test", machines[3].address, machines[2].address, machines[1].address, machines[0].address)
	for _, m := range machines[:2] {
		job := m.job()
		job.Address = "win.lab.test"
		equal(r, "address", r.succeeds(probe, job).GetDialedAddress(), m.address)
	}
	for _, m := range machines[:2] {
		equal(r, "commands", m.verbs(), "probe")
		m.awaitNoConnection()
	}

	r.dns.Set("win.lab.test", machines[2].address, machines[1].address)
	job := machines[2].job()
	job.Address = "win.lab.test"
	r.failsSteadily(job, reason.HostKeyChanged, machines[1].address+":22022) has the host key", machines[2].address+":22022) refused")
}

func TestDNSFaultsAreNamed(t *testing.T) {
	r := newRig(t)
	job := r.newMachine().job()
	job.Address = "win.lab.test"
	r.failsSteadily(job, reason.DNSFailure, "no address for win.lab.test")
	r.dns.Fail("win.lab.test", true)
	r.failsSteadily(job, reason.DNSFailure, "failed to look up win.lab.test")
}

func TestTheKeyIsReadForEveryJob(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	check(os.Remove(filepath.Join(r.dir, "private-key.pem")))
	r.fails(probe, m.job(), reason.KeyMissing)
	r.write("private-key.pem", authorizedKeys(r.key))
	r.fails(probe, m.job(), reason.KeyInvalid, "private-key.pem", "public key")
	m.authorize(r.newKey("private-key.pem", sshd.RSA))
	r.succeeds(probe, m.job())
}

func TestKeysFromTheCallerReplaceTheDirectory(t *testing.T) {
	private, public, err := sshd.NewKey(sshd.ECDSA)
	check(err)
	r := newRig(t, func(_ *configurator.Config, deps *configurator.Deps) {
		deps.Keys = func(context.Context, []string) (map[string][]byte, error) {
			return map[string][]byte{"private-key.pem": private}, nil
		}
	})
	m := r.newMachine()
	m.authorize(r.key, public)
	equal(r, "login key", r.succeeds(probe, m.job()).GetLoginKey(), ssh.FingerprintSHA256(public))
}

package ssh

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/sshd"
)

// rotating returns a staged host that knows only the key that has just become the previous one.
func rotating(t *testing.T, keyType sshd.KeyType) (r *rig, m *machine, previous, current ssh.PublicKey) {
	r = newRig(t)
	m = r.newMachine()
	previous = r.newKey("private-key.pem", keyType)
	m.authorize(previous)
	r.succeeds(stage, m.jobWithPlan())
	check(os.Rename(filepath.Join(r.dir, "private-key.pem"), filepath.Join(r.dir, "previous-private-key.pem")))
	return r, m, previous, r.newKey("private-key.pem", keyType)
}

func (m *machine) authorizesOnly(keys ...ssh.PublicKey) {
	m.rig.Helper()
	equal(m.rig, "authorized keys", string(must(os.ReadFile(m.LocalPath(sshd.AuthorizedKeys)))), string(authorizedKeys(keys...)))
}

func TestRotationReplacesOnlyThePreviousKeyAndThenCostsNoCommand(t *testing.T) {
	for _, keyType := range []sshd.KeyType{sshd.Ed25519, sshd.RSA} {
		t.Run(string(keyType), func(t *testing.T) {
			r, m, previous, current := rotating(t, keyType)
			m.authorize(r.key, previous)
			outcome := r.succeeds(probe, m.job())
			equal(r, "commands", outcome.GetCommands(), 3)
			equal(r, "login key", outcome.GetLoginKey(), ssh.FingerprintSHA256(current))
			m.authorizesOnly(r.key, current)
			equal(r, "commands afterwards", r.succeeds(probe, m.job()).GetCommands(), 1)
			equal(r, "key_rotations_total", r.metric("key_rotations_total", "Succeeded"), 1)
			m.awaitNoConnection()
		})
	}
}

func TestAnInterruptedRotationIsFinished(t *testing.T) {
	r, m, previous, current := rotating(t, sshd.Ed25519)
	m.authorize(previous, current)
	equal(r, "commands", r.succeeds(probe, m.job()).GetCommands(), 2)
	m.authorizesOnly(current)
}

func TestOnlyAConfirmedHostHasItsKeysChanged(t *testing.T) {
	r, m, previous, _ := rotating(t, sshd.Ed25519)
	job := m.job()
	job.RotateKey = false
	equal(r, "login key", r.succeeds(probe, job).GetLoginKey(), ssh.FingerprintSHA256(previous))
	job.RotateKey, job.Request.Target.HostId = true, "another"
	r.fails(probe, job, reason.WrongHost)
	job.Request.Target = nil
	r.succeeds(probe, job)
	m.authorizesOnly(previous)

	unstaged := r.newMachine()
	unstaged.authorize(previous)
	r.succeeds(probe, unstaged.job())
	unstaged.authorizesOnly(previous)
}

// ignoreKeyChanges puts the authorized keys back after each change, as if sshd read another file.
func (m *machine) ignoreKeyChanges(keys ...ssh.PublicKey) {
	m.authorize(keys...)
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		defer m.authorize(keys...)
		return runAgent(ctx, p)
	})
}

func TestANewKeyThatDoesNotWorkKeepsThePreviousAndFailsOnlyAProbe(t *testing.T) {
	r, m, previous, _ := rotating(t, sshd.Ed25519)
	m.ignoreKeyChanges(previous)
	outcome := r.fails(probe, m.job(), reason.KeyRotationFailed, "does not work")
	equal(r, "facts", outcome.GetFacts().GetHostname(), "win-1")
	equal(r, "login key", outcome.GetLoginKey(), ssh.FingerprintSHA256(previous))
	equal(r, "commands", m.verbs(), "stage stage probe keys")
	r.succeeds(stage, m.jobWithPlan())
}

func TestAPreviousKeyThatStillWorksIsReported(t *testing.T) {
	r, m, previous, current := rotating(t, sshd.Ed25519)
	m.ignoreKeyChanges(previous, current)
	r.fails(probe, m.job(), reason.KeyRotationFailed, "still accepts", ssh.FingerprintSHA256(previous))
}

func TestAnUnusablePreviousKeyDoesNoHarm(t *testing.T) {
	r, m, _, current := rotating(t, sshd.Ed25519)
	r.write("previous-private-key.pem", []byte("junk"))
	r.fails(probe, m.job(), reason.KeyRefused, "previous-private-key.pem cannot be used")
	m.authorize(current)
	r.succeeds(probe, m.job())

	r.write("previous-private-key.pem", must(os.ReadFile(filepath.Join(r.dir, "private-key.pem"))))
	equal(r, "commands when both keys are the same", r.succeeds(probe, m.job()).GetCommands(), 1)
	m.authorizesOnly(current)
}

package ssh

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/sshd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func withKey(a *casementv1.HostAssignment, key string, former ...string) *casementv1.HostAssignment {
	a.Key, a.FormerKeys = key, former
	return a
}

func TestOnlyTheNamedKeyIsUsed(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	r.fails(probe, withKey(m.job(), "dmz.pem"), reason.KeyMissing, "dmz.pem")
	r.fails(probe, withKey(m.job(), "../"+filepath.Base(r.dir)+"/private-key.pem"), reason.KeyMissing)
	key := r.newKey("dmz.pem", sshd.Ed25519)
	r.fails(probe, withKey(m.job(), "dmz.pem"), reason.KeyRefused)
	r.fails(probe, withKey(m.job(), "dmz.pem", "gone.pem"), reason.KeyRefused, "no gone.pem")
	m.authorize(r.key, key)
	equal(r, "field", r.succeeds(stage, withKey(m.jobWithPlan(), "dmz.pem")).GetLoginField(), "dmz.pem")
	m.authorizesOnly(r.key, key)
	keyLine := strings.Split(string(must(os.ReadFile(filepath.Join(r.dir, "dmz.pem")))), "\n")[3]
	equal(r, "the key is in an event or the log", strings.Contains(r.events.String()+r.log.String(), keyLine), false)
}

func TestAMoveRetiresEveryFormerKeyThoughBothPoolsAreRotating(t *testing.T) {
	r, m, previous, former := rotating(t, sshd.Ed25519)
	r.newKey("previous-dmz.pem", sshd.Ed25519)
	r.newKey("other.pem", sshd.Ed25519)
	key, stranger := r.newKey("dmz.pem", sshd.Ed25519), r.newKey("stranger", sshd.Ed25519)
	m.authorize(stranger, previous, former)

	reading := withKey(m.job(), "dmz.pem", "other.pem", "private-key.pem")
	reading.RotateKey = false
	outcome := r.succeeds(probe, reading)
	equal(r, "field", outcome.GetLoginField(), "private-key.pem")
	equal(r, "retired with no leave to", outcome.GetFormerKeysRetired(), false)

	outcome = r.succeeds(probe, withKey(m.job(), "dmz.pem", "other.pem", "private-key.pem"))
	equal(r, "field", outcome.GetLoginField(), "dmz.pem")
	equal(r, "login key", outcome.GetLoginKey(), ssh.FingerprintSHA256(key))
	equal(r, "retired", outcome.GetFormerKeysRetired(), true)
	m.authorizesOnly(stranger, key)
}

func TestAMoveBetweenTwoCopiesOfOneKeyKeepsIt(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	r.write("copy.pem", must(os.ReadFile(filepath.Join(r.dir, "private-key.pem"))))
	equal(r, "retired", r.succeeds(stage, withKey(m.jobWithPlan(), "copy.pem", "private-key.pem")).GetFormerKeysRetired(), true)
	m.authorizesOnly(r.key)
}

package ssh

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/lab/dns"
	"github.com/casement-project/casement/lab/jumphost"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sshd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/configurator"
)

// jumpHost has a name server of its own, and accepts only the key jump.pem.
type jumpHost struct {
	*jumphost.Server
	address netip.Addr
	link    *link.Link
	names   *dns.Server
	pin     string
}

func (r *rig) newJumpHost() *jumpHost {
	j := &jumpHost{address: netip.AddrFrom4([4]byte{127, 250, byte(rand.N(256)), byte(1 + rand.N(254))})}
	j.names = must(dns.Listen("127.0.0.1:0"))
	r.Cleanup(j.names.Close)
	private, public, err := sshd.NewKey(sshd.Ed25519)
	check(err)
	j.pin = ssh.FingerprintSHA256(public)
	j.Server = &jumphost.Server{Resolver: j.names.Resolver(), Network: netip.MustParsePrefix("127.0.0.0/8")}
	j.Change(func(s *jumphost.Settings) {
		s.HostKey, s.User, s.AuthorizedKeys = must(ssh.ParsePrivateKey(private)), "jump", []ssh.PublicKey{r.newKey("jump.pem", sshd.Ed25519)}
	})
	j.link = link.New(link.Config{Address: netip.AddrPortFrom(j.address, sshPort), Dial: j.Dial})
	check(j.link.Set(link.Up))
	r.Cleanup(func() { check(j.link.Set(link.Refusing)) })
	return j
}

// carries sends a job through the jump host, by a name that only it knows.
func (j *jumpHost) carries(a *casementv1.HostAssignment) *casementv1.HostAssignment {
	name := fmt.Sprintf("win-%x.inner.test", netip.MustParseAddr(a.GetAddress()).As4())
	j.names.Set(name, a.GetAddress())
	a.Address = name
	a.JumpHost = &casementv1.JumpHost{Address: j.address.String(), Port: sshPort, User: "jump", HostKey: j.pin, Key: "jump.pem"}
	return a
}

func TestAHostIsStagedAndItsKeyRotatedThroughAJumpHost(t *testing.T) {
	r, m, _, current := rotating(t, sshd.Ed25519)
	j := r.newJumpHost()
	outcome := r.succeeds(stage, j.carries(m.jobWithPlan()))
	equal(r, "host key", outcome.GetHostKey(), sshkey.Authorized(m.hostKey))
	equal(r, "dialed address", outcome.GetDialedAddress(), "")
	m.authorizesOnly(current)
	equal(r, "connections to the host", len(j.Forwards()), 3)
	accepted, _ := j.link.Connections()
	equal(r, "connections to the jump host", accepted, 1)
	m.awaitNoConnection()

	byAddress := j.carries(m.job())
	byAddress.Address = m.address
	equal(r, "dialed address", r.succeeds(probe, byAddress).GetDialedAddress(), m.address)
}

func TestAJumpHostsFaultsAreItsOwn(t *testing.T) {
	type job = casementv1.HostAssignment
	setting := func(edit func(*jumphost.Settings)) func(*jumpHost, *job) {
		return func(j *jumpHost, _ *job) { j.Change(edit) }
	}
	state := func(s link.State) func(*jumpHost, *job) { return func(j *jumpHost, _ *job) { check(j.link.Set(s)) } }
	for saying, c := range map[string]struct {
		strike func(*jumpHost, *job)
		want   reason.Code
	}{
		"refused the connection":    {state(link.Refusing), reason.JumpHostUnreachable},
		"did not answer":            {state(link.Blackhole), reason.JumpHostUnreachable},
		"no address for jump.test":  {func(_ *jumpHost, a *job) { a.JumpHost.Address = "jump.test" }, reason.JumpHostUnreachable},
		"not the pinned":            {func(_ *jumpHost, a *job) { a.JumpHost.HostKey = a.GetHostKey() }, reason.JumpHostKeyChanged},
		"pin cannot be read":        {func(_ *jumpHost, a *job) { a.JumpHost.HostKey = "" }, reason.JumpHostKeyChanged},
		"refused the key":           {func(_ *jumpHost, a *job) { a.JumpHost.Key = "" }, reason.JumpHostRefused},
		"has no other.pem":          {func(_ *jumpHost, a *job) { a.JumpHost.Key = "other.pem" }, reason.KeyMissing},
		"does not forward":          {setting(func(s *jumphost.Settings) { s.NoForwarding = true }), reason.JumpHostRefused},
		"administratively prohibit": {setting(func(s *jumphost.Settings) { s.PermitOpen = []string{"other:22"} }), reason.JumpHostRefused},
	} {
		t.Run(saying, func(t *testing.T) {
			r := newRig(t, impatient)
			m, j := r.newMachine(), r.newJumpHost()
			a := j.carries(m.job())
			c.strike(j, a)
			equal(r, "the host key on record", r.failsSteadily(a, c.want, saying).GetHostKey(), "")
			reached, _ := m.link.Connections()
			equal(r, "connections to the host", reached, 0)
		})
	}
}

func TestAHostsFaultsBehindAJumpHostAreItsOwn(t *testing.T) {
	r := newRig(t, impatient)
	j := r.newJumpHost()
	var waits []func()
	expect := func(want reason.Code, saying string, strike func(*machine, *casementv1.HostAssignment)) {
		m := r.newMachine()
		a := j.carries(m.job())
		strike(m, a)
		outcome := r.start(probe, a)
		waits = append(waits, func() { r.expect(outcome(), want, saying) })
	}
	type job = casementv1.HostAssignment
	expect(reason.ConnectionRefused, "behind", func(m *machine, _ *job) { check(m.link.Set(link.Refusing)) })
	expect(reason.Unreachable, "did not answer", func(m *machine, _ *job) { check(m.link.Set(link.Blackhole)) })
	expect(reason.Unreachable, "accepted the connection", func(m *machine, _ *job) { check(m.link.Set(link.Stalled)) })
	expect(reason.DNSFailure, "not known", func(_ *machine, a *job) { j.names.Set(a.GetAddress()) })
	expect(reason.DNSFailure, "Temporary failure", func(_ *machine, a *job) { j.names.Fail(a.GetAddress(), true) })
	expect(reason.KeyRefused, "Administrator", func(m *machine, _ *job) { m.authorize() })
	expect(reason.HostKeyChanged, "not the pinned", func(m *machine, _ *job) { m.newHostKey(sshd.Ed25519) })
	for _, wait := range waits {
		wait()
	}
	accepted, _ := j.link.Connections()
	equal(r, "connections to the jump host", accepted, 1)
}

func TestALinkThatFailsInACommandIsBlamedOnItsOwnEnd(t *testing.T) {
	for name, c := range map[string]struct {
		ofJumpHost bool
		state      link.State
		want       reason.Code
	}{
		"the jump host is cut off": {true, link.Refusing, reason.JumpHostUnreachable},
		"the jump host is silent":  {true, link.Stalled, reason.JumpHostUnreachable},
		"the host is cut off":      {false, link.Refusing, reason.ConnectionLost},
		"the host is silent":       {false, link.Stalled, reason.ConnectionLost},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, impatient)
			m, j := r.newMachine(), r.newJumpHost()
			failing := m.link
			if c.ofJumpHost {
				failing = j.link
			}
			release := m.holdAgent()
			outcome := r.start(probe, j.carries(m.job()))
			r.eventually("the agent runs", func() bool { return m.verbs() == "probe" })
			check(failing.Set(c.state))
			r.expect(outcome(), c.want)
			release()
			check(failing.Set(link.Up))
			r.succeeds(probe, j.carries(r.newMachine().job()))
		})
	}
}

func TestTwoHundredSilentHostsShareAFewConnectionsAndHoldNoWorker(t *testing.T) {
	for name, silence := range map[string]link.State{"packets are dropped": link.Blackhole, "no banner is sent": link.Stalled} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(c *configurator.Config, _ *configurator.Deps) { c.SSHTimeout = 2 * patience })
			silent, healthy, j := r.newMachine(), r.newMachine(), r.newJumpHost()
			check(silent.link.Set(silence))
			for range 200 {
				r.start(probe, j.carries(silent.job()))
			}
			r.succeeds(probe, j.carries(healthy.job()))
			r.eventually("all wait, with no worker", func() bool { return len(j.Forwards()) == 201 && r.metric("busy_workers") == 0 })
			equal(r, "jobs that have ended", r.metric("jobs_total"), 1)
			if accepted, _ := j.link.Connections(); accepted > 3 {
				t.Errorf("the jump host had %d connections", accepted)
			}
			r.stop()
			r.eventually("the jump host is left alone", func() bool { _, open := j.link.Connections(); return open == 0 })
		})
	}
}

func TestJobsShareARefusedLoginToTheJumpHost(t *testing.T) {
	r := newRig(t, func(c *configurator.Config, _ *configurator.Deps) { c.SSHTimeout = 10 * patience })
	m, j := r.newMachine(), r.newJumpHost()
	j.Change(func(s *jumphost.Settings) { s.AuthorizedKeys = nil })
	for range 5 {
		r.fails(probe, j.carries(m.job()), reason.JumpHostRefused)
	}
	accepted, _ := j.link.Connections()
	equal(r, "logins", accepted, 1)
}

func TestAConnectionToAJumpHostServesOnlyItsOwnPinAndEndsWhenIdle(t *testing.T) {
	r := newRig(t, impatient)
	m, j := r.newMachine(), r.newJumpHost()
	r.succeeds(probe, j.carries(m.job()))
	other := j.carries(m.job())
	other.JumpHost.HostKey = other.GetHostKey()
	r.fails(probe, other, reason.JumpHostKeyChanged)
	r.eventually("the connection ends", func() bool { _, open := j.link.Connections(); return open == 0 })
}

package ssh

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/agent"
	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/internal/sshkey"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sshd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	sshPort     = 22022
	kubeletPath = `C:\k\bin\kubelet.exe`
	joinToken   = "the-secret-join-token"
)

// machine is a simulated host behind a link. Its kubelet only waits.
type machine struct {
	*simhost.Machine
	rig     *rig
	address string
	account sshd.Account
	server  *sshd.Server
	link    *link.Link
	hostKey ssh.PublicKey

	sequence atomic.Uint64
	// impostor, if set, runs in the agent's place.
	impostor atomic.Pointer[simhost.Program]
	commands recorder
}

func (r *rig) newMachine() *machine {
	m := &machine{rig: r, address: fmt.Sprintf("127.%d.%d.%d", 200+rand.N(50), rand.N(256), 1+rand.N(254))}
	m.link = link.New(link.Config{Address: netip.AddrPortFrom(netip.MustParseAddr(m.address), sshPort), Dial: m.dial})
	m.Machine = must(simhost.New(simhost.Config{Root: r.TempDir(), Programs: m.binary, OnPower: func(on bool) {
		check(m.link.Set(map[bool]link.State{true: link.Up, false: link.Refusing}[on]))
	}}))
	m.server = &sshd.Server{Machine: sshMachine{m.Host().Files, m.Machine}, OnCommand: func(text string) { fmt.Fprintln(&m.commands, text) }}
	m.Set(func(s *simhost.Settings) {
		s.Hostname, s.Addresses, s.DefaultRouteAddress = "win-1", []string{m.address}, m.address
	})
	m.useAccount(sshd.Administrator)
	m.hostKey = m.newHostKey(sshd.Ed25519)
	m.authorize(r.key)
	m.PowerOn()
	r.Cleanup(m.PowerOff)
	return m
}

func (m *machine) dial(net.Conn) (net.Conn, error) {
	near, far := net.Pipe()
	go m.server.ServeConn(context.Background(), far)
	return near, nil
}

// binary refuses a file with any byte changed.
func (m *machine) binary(path string, _ []byte) simhost.Program {
	content, _ := os.ReadFile(m.LocalPath(path))
	switch impostor := m.impostor.Load(); {
	case bytes.Equal(content, kubeletBinary):
		return func(ctx context.Context, _ *simhost.Process) int { <-ctx.Done(); return 0 }
	case !bytes.Equal(content, agentBinary):
		return nil
	case impostor != nil:
		return *impostor
	}
	return runAgent
}

func runAgent(ctx context.Context, p *simhost.Process) int {
	return agent.Main(ctx, p.Host, p.Args, p.Output)
}

func (m *machine) replaceAgent(binary simhost.Program) { m.impostor.Store(&binary) }

// holdAgent keeps every run of the agent from beginning until release is called.
func (m *machine) holdAgent() (release func()) {
	released := make(chan struct{})
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		select {
		case <-released:
		case <-ctx.Done():
		}
		return runAgent(ctx, p)
	})
	return sync.OnceFunc(func() { close(released) })
}

func (m *machine) useAccount(account sshd.Account) {
	m.account = account
	check(os.MkdirAll(m.LocalPath(account.Profile), 0o755))
	m.server.Change(func(b *sshd.Behaviour) { b.Accounts = []sshd.Account{account} })
}

func (m *machine) write(path string, content []byte) {
	check(os.MkdirAll(filepath.Dir(m.LocalPath(path)), 0o755))
	check(os.WriteFile(m.LocalPath(path), content, 0o644))
}

func (m *machine) holds(path string, content []byte) bool {
	got, err := os.ReadFile(m.LocalPath(path))
	return err == nil && bytes.Equal(got, content)
}

func (m *machine) newHostKey(keyType sshd.KeyType) ssh.PublicKey {
	private, public, err := sshd.NewKey(keyType)
	check(err)
	m.write(keyType.HostKeyPath(), private)
	return public
}

func authorizedKeys(keys ...ssh.PublicKey) (content []byte) {
	for _, key := range keys {
		content = append(content, ssh.MarshalAuthorizedKey(key)...)
	}
	return content
}

func (m *machine) authorize(keys ...ssh.PublicKey) {
	m.write(sshd.AuthorizedKeys, authorizedKeys(keys...))
}

func (m *machine) inInbox(name string) string {
	return m.account.Profile + `\` + hostfile.Directory + `\` + name
}

// inbox lists the exchange directory, or says that there is none.
func (m *machine) inbox() string {
	entries, err := os.ReadDir(m.LocalPath(m.account.Profile + `\` + hostfile.Directory))
	if err != nil {
		return noInbox
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

const noInbox = "(no folder)"

// verbs returns the verbs of all commands so far.
func (m *machine) verbs() string {
	var verbs []string
	for command := range strings.Lines(m.commands.String()) {
		verbs = append(verbs, strings.Fields(command)[1])
	}
	return strings.Join(verbs, " ")
}

func (m *machine) awaitNoConnection() {
	m.rig.Helper()
	m.rig.eventually("no connection is open", func() bool { _, open := m.link.Connections(); return open == 0 })
}

// firstContact is a job for a host of which nothing is known.
func (m *machine) firstContact() *casementv1.HostAssignment {
	return &casementv1.HostAssignment{Address: m.address, Port: sshPort, User: m.account.Name, Request: &casementv1.AgentRequest{}}
}

// job is for a known host, with a new sequence number.
func (m *machine) job() *casementv1.HostAssignment {
	a := m.firstContact()
	a.HostKey, a.RotateKey = sshkey.Authorized(m.hostKey), true
	a.Request = &casementv1.AgentRequest{
		Target:   &casementv1.Identity{HostId: "host-1", ClusterId: "cluster-1", SmbiosUuid: m.Settings().SMBIOSUUID},
		Sequence: m.sequence.Add(1),
		BootId:   m.Settings().BootID,
	}
	return a
}

func (m *machine) jobWithPlan() *casementv1.HostAssignment {
	a := m.job()
	a.Request.Plan = &casementv1.Plan{
		Revision: "r1",
		NodeName: "win-1",
		Folders:  []*casementv1.Folder{{Path: `C:\k`, Restricted: true, Disposal: casementv1.Disposal_DISPOSAL_PURGE}},
		Components: []*casementv1.Component{{
			Name: "kubelet", Url: "file://" + m.rig.dir + "/kubelet.exe", Sha256: digest(kubeletBinary),
			Files: []string{"kubelet.exe"}, Folder: `C:\k\bin`,
		}},
		Services: []*casementv1.Service{{Name: "kubelet", Program: kubeletPath, LogPath: `C:\k\kubelet.log`}},
		Kubelet: &casementv1.Kubelet{
			Service: "kubelet", ApiServer: "https://127.0.0.1:1", CaPath: `C:\k\ca.crt`,
			BootstrapKubeconfigPath: `C:\k\bootstrap`, KubeconfigPath: `C:\k\kubeconfig`, CertDir: `C:\k\pki`,
		},
	}
	return a
}

// join returns the outcomes of its three jobs.
func (m *machine) join() (probed, staged, activated *casementv1.Outcome) {
	m.rig.Helper()
	first := m.firstContact()
	first.Request.Plan = &casementv1.Plan{Components: m.jobWithPlan().GetRequest().GetPlan().GetComponents()}
	probed = m.rig.succeeds(probe, first)
	staged = m.rig.succeeds(stage, m.jobWithPlan())
	last := m.jobWithPlan()
	last.Request.JoinToken = joinToken
	return probed, staged, m.rig.succeeds(activate, last)
}

// sshMachine is a simulated machine as the SSH server wants it.
type sshMachine struct {
	host.Files
	machine *simhost.Machine
}

func (m sshMachine) OpenFile(path string, flag int) (sshd.File, error) {
	return m.Files.OpenFile(path, flag)
}

func (m sshMachine) Run(ctx context.Context, process sshd.Process) (int, error) {
	return m.machine.Run(ctx, host.Command{Args: process.Args, Env: process.Env, Output: process.Stdout})
}

package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// The watcher judges addresses, names and clocks, so it must get them as they are.
func TestProbeReportsTheHostAsItIsAndChangesNothing(t *testing.T) {
	onRig(t, func(r *rig) {
		addresses := []string{"192.0.2.1", "198.51.100.1", "2001:db8::1"}
		r.Set(func(s *simhost.Settings) {
			s.Hostname, s.Addresses, s.DefaultRouteAddress = "Build-Server-Frankfurt-01", addresses, addresses[1]
			s.ClockOffset, s.RebootPending, s.FreeBytes, s.StaticAddressUnprotected = -time.Hour, true, 42, true
			s.Reach = func(address string) error { return errors.New("no route to " + address) }
		})
		for name, binary := range map[string]string{"Docker": `C:\d.exe`, "node": `C:\Program Files\k\KUBELET.EXE --v=2`, "sshd": `C:\sshd.exe`} {
			r.must(r.Host().Services.Create(host.ServiceConfig{Name: name, Command: strings.Fields(binary)}))
		}
		var facts *pb.Facts
		equal(r, "changes", r.changesDuring(func() {
			facts = r.ok("probe", &pb.AgentRequest{Checks: &pb.Checks{ApiServer: "https://api.lab.test", DataRoot: `D:\not\yet`}}).GetFacts()
		}), nil)
		equal(r, "name and route", []string{facts.GetHostname(), facts.GetDefaultRouteAddress()}, []string{"Build-Server-Frankfurt-01", addresses[1]})
		equal(r, "addresses", facts.GetAddresses(), addresses)
		equal(r, "skew", time.Until(facts.GetTime().AsTime()), -time.Hour)
		checks := facts.GetChecks()
		equal(r, "flags", []bool{facts.GetRebootPending(), checks.GetStaticAddressUnprotected(), facts.GetHealthy()}, []bool{true, true, false})
		equal(r, "free", checks.GetFreeBytes(), 42)
		equal(r, "API server", checks.GetApiServerError(), "no route to api.lab.test:443")
		equal(r, "foreign", checks.GetForeignServices(), []string{"Docker", "node"})
	})
}

func TestProbeSaysWhyADataRootCannotBeUsed(t *testing.T) {
	onRig(t, func(r *rig) {
		r.write(`D:\file`, "")
		for root, want := range map[string]string{`E:\k8s`: `the drive E:\`, `D:\file\k8s`: "is a file", `k8s`: "not an absolute"} {
			r.wantIn(r.ok("probe", &pb.AgentRequest{Checks: &pb.Checks{DataRoot: root}}).GetFacts().GetChecks().GetDataRootError(), want)
		}
	})
}

// The link drops before the exit status, so the request comes again.
func TestRepeatedRebootRequestRebootsOnce(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		request := &pb.AgentRequest{BootId: r.probe().GetBootId()}
		for range 3 {
			r.ok("reboot", request)
			time.Sleep(time.Minute)
		}
		equal(r, "boots", r.Boots(), 2)
		r.wantIn(r.read(statePath), `"rebootAskedIn": "1"`)
		r.wantHealthy("one")
	})
}

func TestRefusedRebootIsReported(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		r.Intercept(func(change simhost.Change) error {
			if change.Kind == "reboot" {
				return errors.New("a privilege is not held")
			}
			return nil
		})
		r.wantIn(r.fails("reboot", &pb.AgentRequest{BootId: "1"}, reason.AgentFailed).GetFailure().GetMessage(), "privilege")
		r.fails("reboot", &pb.AgentRequest{}, reason.AgentFailed)
	})
}

func TestLogsGivesOnlyTheLogsOfThePlanAndTheAgent(t *testing.T) {
	onRig(t, func(r *rig) {
		r.join()
		logs := func(service string, lines uint32) *pb.AgentRequest {
			return &pb.AgentRequest{Log: &pb.LogQuery{Service: service, Lines: lines}}
		}
		r.wantIn(string(r.ok("logs", logs("kubelet", 0)).GetLog()), "daemon 1 args=")
		equal(r, "lines", strings.Count(string(r.ok("logs", logs("casement-agent", 2)).GetLog()), "\n"), 2)
		for _, service := range []string{"", "sshd", `..\..\ProgramData\Casement\state.json`} {
			r.wantIn(r.fails("logs", logs(service, 1), reason.AgentFailed).GetFailure().GetMessage(), "it has casement-agent, containerd, kubelet")
		}
	})
}

const (
	keyA = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFWa6tCCZNV5XTkJcYzdBavUlXLoT+VVkO7zGoigj9/9"
	keyB = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIN9+cOUCFUT0g0u+5kqeN4n+vEvoFHDfYpytbdsDMgpc"
	keyC = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGsjwNXzXRsR+baD8LCmFzVd6xEnfZGuCR05nGVbh5QN"
)

func TestKeysEditsWhereTheOldKeyIsAndKeepsTheRest(t *testing.T) {
	const (
		admins, own   = `C:\ProgramData\ssh\administrators_authorized_keys`, profile + `\.ssh\authorized_keys`
		old           = keyA
		next          = keyB + " casement"
		other         = keyC + " colleague"
		options, sddl = `from="192.0.2.0/24",command="echo \"a b\" ssh-rsa AAAAnot" `, "O:SYD:P(A;;FA;;;SY)"
	)
	for name, c := range map[string]struct{ path, before, added, removed string }{
		"no final newline": {admins, other + "\n" + old, other + "\n" + old + "\n" + next + "\n", other + "\n" + next + "\n"},
		"CRLF and a BOM":   {admins, "\uFEFF" + old + " me\r\n# " + old + "\r\n", "\uFEFF" + old + " me\r\n# " + old + "\r\n" + next + "\r\n", "\uFEFF# " + old + "\r\n" + next + "\r\n"},
		"options":          {admins, options + old + "\n", options + old + "\n" + options + next + "\n", options + next + "\n"},
		"the user's file":  {own, old + "\n" + old + "\n", old + "\n" + old + "\n" + next + "\n", next + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				untouched := map[string]string{admins: own, own: admins}[c.path]
				r.write(untouched, other)
				r.write(c.path, c.before)
				r.must(r.Host().Files.SetSecurity(c.path, sddl))
				for range 2 {
					r.ok("keys", &pb.AgentRequest{Keys: &pb.KeyChange{Add: next + "\n", Beside: old}})
					equal(r, "after adding", r.read(c.path), c.added)
				}
				r.ok("keys", &pb.AgentRequest{Keys: &pb.KeyChange{Remove: old}})
				equal(r, "after removing", r.snapshot()[c.path], fmt.Sprint(sddl, " ", c.removed))
				equal(r, "the other file", r.read(untouched), other)
			})
		})
	}
}

func TestKeysRefusesWhatCouldLockTheUserOut(t *testing.T) {
	onRig(t, func(r *rig) {
		const path, old = `C:\ProgramData\ssh\administrators_authorized_keys`, keyA
		r.write(path, old)
		for _, change := range []*pb.KeyChange{
			{}, {Add: old, Remove: old}, {Add: "junk", Remove: old},
			{Add: keyB + "\n" + keyC}, {Add: "junk\n" + keyB}, {Add: keyB, Beside: keyC, Remove: old},
		} {
			r.fails("keys", &pb.AgentRequest{Keys: change}, reason.AgentFailed)
			equal(r, "the file", r.read(path), old)
		}
	})
}

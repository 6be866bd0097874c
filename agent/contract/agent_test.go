package contract

import (
	"errors"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/internal/hostfile"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

const (
	runtimeService, daemonService = name + "-runtime", name + "-daemon"

	nodeDir    = scratch + `\node`
	configFile = nodeDir + `\config\daemon.conf`
	daemonLog  = nodeDir + `\log\daemon.log`
	ruleName   = "Casement contract node"
)

// node is a machine with the agent uploaded to it.
type node struct {
	*machine
	agent    string
	root     string
	sequence uint64
}

func (n *node) ask(verb string, request *pb.AgentRequest) *pb.AgentResult {
	n.Helper()
	n.sequence++
	request.Target, request.Sequence = &pb.Identity{HostId: name, ClusterId: name}, n.sequence
	data, err := proto.Marshal(request)
	n.must(err)
	id := hostfile.NewID(data)
	n.write(hostfile.Request(id), string(data))
	var output transcript
	_, wait, err := n.Processes.Start(host.Command{Args: []string{n.agent, verb, id}, Output: &output})
	n.must(err)
	if code := wait(); code != 0 {
		n.Fatalf("%s exited with code %d: %s", verb, code, output.String())
	}
	result := &pb.AgentResult{}
	n.must(proto.Unmarshal([]byte(n.read(scratch+`\`+hostfile.Result(id))), result))
	return result
}

// apply stages and activates a runtime, and a daemon in a directory named after the revision.
func (n *node) apply(revision string) (daemon string) {
	n.Helper()
	runtime, daemon := nodeDir+`\runtime\runtime.exe`, nodeDir+`\`+revision+`\daemon.exe`
	plan := &pb.Plan{
		Revision: revision,
		Folders:  []*pb.Folder{{Path: nodeDir, Restricted: true, Disposal: pb.Disposal_DISPOSAL_PURGE}},
		Components: []*pb.Component{
			{Name: "runtime", Folder: nodeDir + `\runtime`, Files: []string{"runtime.exe"}},
			{Name: "daemon", Folder: nodeDir + `\` + revision, Files: []string{"daemon.exe"}},
		},
		Files: []*pb.File{{Path: configFile, Content: []byte("ours")}},
		Services: []*pb.Service{
			{Name: runtimeService, Program: runtime, Args: []string{"runtime"}, CriPipe: pipe, LogPath: nodeDir + `\log\runtime.log`},
			{Name: daemonService, Program: daemon, Args: []string{"idle"}, DependsOn: []string{runtimeService}, ConfigFiles: []string{configFile}, LogPath: daemonLog},
		},
		FirewallRules: []*pb.FirewallRule{{Name: ruleName, Port: 9}},
		Live:          &pb.Live{Hash: "live", RootCertificates: [][]byte{[]byte(n.root)}},
	}
	digest, size := disk.Sum(n.image), int64(len(n.image))
	stage := &pb.AgentRequest{Plan: plan, Binaries: []*pb.Binary{{Path: runtime, Sha256: digest, Size: size}, {Path: daemon, Sha256: digest, Size: size}}}
	if len(n.ask("stage", stage).GetMissing()) > 0 {
		packer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
		n.must(err)
		n.write(hostfile.Blob(digest), string(packer.EncodeAll(n.image, nil)))
		n.ask("stage", stage)
	}
	if facts := n.ask("activate", &pb.AgentRequest{Plan: plan}).GetFacts(); !facts.GetHealthy() || facts.GetRevision() != revision {
		n.Fatalf("after activating %s: %v", revision, facts)
	}
	return daemon
}

func (n *node) onlyProcess(binary string) int {
	n.Helper()
	running := n.running(binary)
	if len(running) != 1 {
		n.Fatalf("%s runs as %v, want one process", binary, running)
	}
	return running[0].PID
}

func (n *node) wantInstalled(want bool) {
	n.Helper()
	n.wantListed(n.Firewall.Has, ruleName, want)
	n.wantListed(n.Roots.Has, n.root, want)
	for _, service := range []string{"casement-agent", runtimeService, daemonService} {
		n.eventually("the list of services", func() bool { return n.hasService(service) == want })
	}
	for _, dir := range []string{state.Home, nodeDir} {
		if n.exists(dir) != want {
			n.Errorf("%s exists is %t", dir, !want)
		}
	}
}

func TestTheAgentInstallsRepairsUpgradesAndRemovesAPlan(t *testing.T) {
	m := onMachine(t)
	n := &node{machine: m, agent: m.install("agent.exe"), root: m.rootCertificate()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(n.read(`C:\var\log\casement-agent\casement-agent.log`))
			n.ask("remove", &pb.AgentRequest{})
		}
	})

	first := n.apply("one")
	n.wantInstalled(true)
	n.eventually("the daemon's output in its log", func() bool { return n.read(daemonLog) == "ready\n" })
	runtime := n.onlyProcess(nodeDir + `\runtime`)

	// A service's exit makes the resident agent look at once.
	n.must(errors.Join(
		n.disk.Write(configFile, []byte("theirs")),
		n.Services.Update(host.ServiceConfig{Name: daemonService, Command: []string{`C:\other.exe`}, Start: host.Disabled}),
	))
	n.kill(n.onlyProcess(first))
	n.eventually("the repairs", func() bool {
		facts := n.ask("probe", &pb.AgentRequest{}).GetFacts()
		return facts.GetHealthy() && strings.Contains(strings.Join(facts.GetRepairs(), " "), "wrote "+configFile)
	})

	locked := n.open(first)
	second := n.apply("two")
	n.must(locked.Close())
	n.onlyProcess(second)
	if old := n.running(first); len(old) > 0 || n.onlyProcess(nodeDir+`\runtime`) != runtime {
		t.Errorf("the upgrade left the old daemon (%v), or restarted the runtime", old)
	}

	n.ask("remove", &pb.AgentRequest{})
	n.wantInstalled(false)
}

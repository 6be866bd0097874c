package e2e

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

const (
	// Scripts note each run in trail. The pool's first waits until the test makes gate.
	trail = `C:\trail.txt`
	gate  = `C:\gate.txt`

	serverFeature = "IIS-WebServer"
)

var serverImages = []string{"registry.lab.test/iis:1", "registry.lab.test/sensor:1"}

// wholeServer is a pool that uses all that a pool can add to a server.
type wholeServer struct {
	*labtest.Env
	cli      string
	hosts    []*lab.Host
	balancer *balancer
	secret   *corev1.Secret
	files    map[string]string
	// approvals holds the IDs of the runs that were approved.
	approvals map[string]bool
	leaks     *leakWatch
}

func TestAWholeServerJoinsUpgradesAndLeavesBehindAJumpHostThoughServicesAreKilled(t *testing.T) {
	e := labtest.Own(t, lab.Options{Flags: map[lab.Service][]string{lab.Watcher: {"--lease-duration=4s", "--claim-ttl=6s"}}})
	cli, err := lab.Binary(e.Ctx, "casement")
	e.Must(err)
	s := &wholeServer{Env: e, cli: cli, hosts: e.NewHosts(3), approvals: map[string]bool{}, leaks: watchForLeaks(e)}
	s.makePool()
	var checks []func()
	for _, h := range s.hosts {
		files, registry := e.Files(h), h.Sim.Registry()
		checks = append(checks, func() { s.checkWhatIsLeft(h, files, reflect.DeepEqual(registry, h.Sim.Registry())) })
	}

	s.join()
	canary := s.failAtTheCanary()
	s.upgrade()
	e.Unlist(s.hosts...)
	s.approveUntil("the removals", func() error { return e.CheckGone(e.Ctx, s.hosts...) })
	if len(s.approvals) != 7 {
		t.Errorf("%d drains waited for approval, want the canary's, three upgrades and three removals", len(s.approvals))
	}

	for i, h := range s.hosts {
		told := []string{"Join in", "Upgrade out", "Upgrade in", "Remove out"}
		ran := []string{"install", "warm", "flush", "update", "warm", "flush"}
		if h == canary {
			told = slices.Insert(told, 1, "Upgrade out", "Rollback in")
			ran = slices.Insert(ran, 2, "flush", "broken", "warm")
		}
		if got := s.balancer.toldOf(h.Name); !slices.Equal(got, told) {
			t.Errorf("of %s the balancer was told %q, want %q", h.Name, got, told)
		}
		e.Must(checkFiles(h, map[string]string{trail: strings.Join(ran, "\r\n") + "\r\n"}))
		s.leaks.addLogsOf(h)
		checks[i]()
	}
	s.leaks.check(string(s.secret.Data["token"]), string(s.secret.Data["file"]), string(s.secret.Data["variable"]))
}

// script prints its secret, and notes that it ran.
func script(name, rest string) string {
	return fmt.Sprintf("Write-Output \"%s with $env:API_KEY\"\nAdd-Content %s \"%[1]s\"\n%[3]s", name, trail, rest)
}

func (s *wholeServer) makePool() {
	jump, err := s.AddJumpHost()
	s.Must(err)
	jump.Hide(s.hosts...)
	s.balancer = newBalancer(s.T, "token-7f3a9c")
	meta := metav1.ObjectMeta{Namespace: lab.Namespace, Name: "server", Labels: lab.UsableByPools()}
	s.secret = &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{
		"token": []byte(s.balancer.token), "file": []byte("licence-5d81e2"), "variable": []byte("key-b64f07"),
		"ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.balancer.Certificate().Raw}),
	}}
	url, digest, err := s.Downloads.Publish("setup.zip", []byte("download"))
	configMap := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"file": "config"}}
	s.Must(errors.Join(err, s.Client.Create(s.Ctx, s.secret), s.Client.Create(s.Ctx, configMap)))
	s.files = map[string]string{`C:\app\a`: "inline", `C:\app\b`: "licence-5d81e2", `C:\app\c`: "config", `C:\app\d`: "download"}

	source := &v1alpha1.FileSource{Name: meta.Name, Key: "file"}
	env := []v1alpha1.ScriptVariable{{Name: "API_KEY", SecretKeyRef: v1alpha1.FileSource{Name: meta.Name, Key: "variable"}}}
	webhook := v1alpha1.Hook{Name: "lb", Webhook: &v1alpha1.Webhook{URL: s.balancer.URL, Secret: meta.Name}}
	install := script("install", "while (-not (Test-Path "+gate+")) { Start-Sleep -Milliseconds 20 }\nexit 3010")
	s.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.SSH.JumpHost = jump.Spec()
		pool.Rollout.MaxUnavailable = unavailable(3)
		pool.Removal.MaxPercent = new(int32(100))
		pool.Images = serverImages
		pool.Host.Files = []v1alpha1.HostFile{
			{Path: `C:\app\a`, Content: new("inline")}, {Path: `C:\app\b`, SecretKeyRef: source},
			{Path: `C:\app\c`, ConfigMapKeyRef: source}, {Path: `C:\app\d`, URL: url, SHA256: digest},
		}
		pool.Host.RegistryValues = []v1alpha1.RegistryValue{
			{Key: `HKLM\SOFTWARE\Contoso`, Name: "Level", Type: v1alpha1.RegistryDWord, Value: new(v1alpha1.RegistryData("3"))},
		}
		pool.Host.Features = []string{serverFeature}
		pool.Host.Scripts = []v1alpha1.HostScript{{Name: "sensor", Script: install, Env: env}}
		pool.Hooks = v1alpha1.Hooks{
			BeforeDrain: []v1alpha1.Hook{
				{Name: "board", Approval: &v1alpha1.Approval{}}, {Name: "flush", Script: script("flush", ""), Env: env}, webhook,
			},
			BeforeRelease: []v1alpha1.Hook{{Name: "warm", Script: script("warm", ""), Env: env}, webhook},
		}
	})
}

// join kills the configurator while each host's script runs.
func (s *wholeServer) join() {
	s.List(s.hosts...)
	boots := map[*lab.Host]int{}
	for _, h := range s.hosts {
		s.Eventually("the script", func() error { return checkFiles(h, map[string]string{trail: "install\r\n"}) })
		boots[h] = h.Sim.Boots()
	}
	s.Must(s.Fault(s.Ctx, string(lab.Configurator), "kill", true))
	for _, h := range s.hosts {
		s.Must(h.WriteFile(gate, nil))
	}
	s.WaitReady(s.hosts...)
	for _, h := range s.hosts {
		s.Must(checkFiles(h, s.files))
		if pinned := h.Sim.Images(); !pinned[serverImages[0]] || !pinned[serverImages[1]] {
			s.T.Errorf("%s serves with the images %v", h.Name, pinned)
		}
		if level := h.Sim.Registry()[`software\contoso`]["level"]; string(level.Data) != "\x03\x00\x00\x00" || h.Sim.Boots() != boots[h]+1 {
			s.T.Errorf("%s has the registry %v, after %d reboots for its script", h.Name, h.Sim.Registry(), h.Sim.Boots()-boots[h])
		}
	}
}

func (s *wholeServer) failAtTheCanary() (canary *lab.Host) {
	s.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Scripts[0].Script = script("broken", "exit 2") })
	s.approveUntil("the canary's rollback", func() error {
		for _, canary = range s.hosts {
			if status := s.WindowsHost(canary).Status; status.Task == nil && status.Reason == reason.RolledBack {
				return nil
			}
		}
		return errors.New("no host has rolled back")
	})
	s.WaitPool("the halt", func(pool *v1alpha1.WindowsPool) bool { return pool.Status.Reason == reason.RolloutHalted })
	awaitRollback(s.Env, canary, "broken with *")
	if log := s.casement("", "logs", canary.DNSName, "hook-flush"); !strings.Contains(log, "flush with *") {
		s.T.Errorf("the hook's log is %q", log)
	}
	return canary
}

// upgrade kills the watcher while the balancer answers "not yet".
func (s *wholeServer) upgrade() {
	edited, err := s.Kubectl(s.Ctx, "get", "windowspool", s.Pool, "-o=json").Output()
	s.Must(err)
	manifest := strings.NewReplacer("exit 2", "exit 0", `"flush"`, `"empty"`, `C:\\app\\b`, `C:\\app\\e`).Replace(string(edited))
	plan := s.casement(manifest, "plan", "-f", "-")
	for _, want := range []string{"+empty: script", `C:\app\e`, "beforeRelease:"} {
		if !strings.Contains(plan, want) {
			s.T.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}

	s.balancer.notYet.Store(true)
	s.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.Scripts[0].Script = script("update", "") })
	s.approveUntil("a wait for the balancer", func() error {
		for _, h := range s.hosts {
			if status := s.WindowsHost(h).Status; strings.Contains(status.Message, "hook lb: it answered 202") && lab.Serving(s.Node(h)) {
				return nil
			}
		}
		return errors.New("no host that still serves shows one")
	})
	s.Must(s.Fault(s.Ctx, string(lab.Watcher), "kill", true))
	s.balancer.notYet.Store(false)
	revision := s.WaitPool("its revision", func(*v1alpha1.WindowsPool) bool { return true }).Status.Revision
	s.approveUntil("the upgrades", func() error {
		if slices.ContainsFunc(s.hosts, func(h *lab.Host) bool { return s.WindowsHost(h).Status.Revision != revision }) {
			return errors.New("a host is behind")
		}
		return s.CheckReady(s.Ctx, s.hosts...)
	})
}

// approveUntil gives the first approval with the CLI, and the rest as kubectl would.
func (s *wholeServer) approveUntil(what string, check func() error) {
	s.T.Helper()
	s.Eventually(what, func() error {
		records, err := s.Records(s.Ctx)
		for record := range maps.Values(records) {
			run := record.Status.CurrentHook()
			if record.Status.Reason != reason.AwaitingApproval || s.approvals[run.ID] {
				continue
			}
			if len(s.approvals) == 0 {
				s.casement("", "approve", record.Name, "board")
			} else {
				s.Must(s.Ask(s.Ctx, record, v1alpha1.ActionApprove, "board"))
			}
			s.approvals[run.ID] = true
		}
		return errors.Join(err, check())
	})
}

func (s *wholeServer) casement(stdin string, args ...string) string {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.Ctx, s.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.cli, append(args, "--kubeconfig="+s.Kubeconfig)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.T.Fatalf("casement %s: %v\n%s", args[0], err, out)
	}
	s.leaks.add("casement "+args[0], out)
	return string(out)
}

func (s *wholeServer) checkWhatIsLeft(h *lab.Host, before map[string]string, sameRegistry bool) {
	s.Must(errors.Join(os.Remove(h.Path(trail)), os.Remove(h.Path(gate))))
	checkCleaned(s.Env, h, before)
	if features := h.Sim.Settings().Features; !sameRegistry || !slices.Contains(features, serverFeature) {
		s.T.Errorf("%s is left with the registry %v and the features %v", h.Name, h.Sim.Registry(), features)
	}
	for _, image := range serverImages {
		if pinned, kept := h.Sim.Images()[image]; pinned || !kept {
			s.T.Errorf("%s is left with the images %v, want %s unpinned", h.Name, h.Sim.Images(), image)
		}
	}
}

package agent_test

import (
	"embed"
	"encoding/json"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/simhost"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

// stored holds hosts as released agents left them. Never edit one: add a directory when the stored form changes.
// In each, state.json and run/ are the agent's own files, and host.json is the rest of the machine.
//
//go:embed testdata/stored
var stored embed.FS

type storedHost struct {
	Folders    []string
	Files      map[string]string
	Services   []host.ServiceConfig
	Rules      map[string]uint32
	Exclusions []string
	Roots      []string
	// Foreign are the files that were there before the agent.
	Foreign []string
	// Replaced has the earlier content of the files that a pool's have replaced.
	Replaced map[string]string
	Security map[string]string
	// RegistryBefore is the registry as it was before the agent.
	Registry, RegistryBefore simhost.RegistryKeys
}

func onStoredHosts(t *testing.T, test func(r *rig, files fs.FS, machine storedHost)) {
	t.Parallel()
	dirs, _ := fs.Glob(stored, "testdata/stored/*")
	for _, dir := range dirs {
		t.Run(dir, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				files, err := fs.Sub(stored, dir)
				r.must(err)
				test(r, files, decodeFile[storedHost](r, files, "host.json"))
			})
		})
	}
}

func decodeFile[T any](r *rig, files fs.FS, name string) (value T) {
	r.Helper()
	data, err := fs.ReadFile(files, name)
	r.must(err)
	r.must(json.Unmarshal(data, &value))
	return value
}

func (r *rig) restore(files fs.FS, machine storedHost) {
	r.Helper()
	h := r.Host()
	for _, dir := range machine.Folders {
		r.must(os.MkdirAll(r.LocalPath(dir), 0o755))
	}
	for path, content := range machine.Files {
		r.write(path, content)
	}
	for path, sddl := range machine.Security {
		r.must(h.Files.SetSecurity(path, sddl))
	}
	r.setValues(machine.Registry)
	own, _ := fs.Glob(files, "run/*")
	for _, name := range append(own, "state.json") {
		data, err := fs.ReadFile(files, name)
		r.must(err)
		r.write(home+`\`+name, string(data))
	}
	for _, service := range machine.Services {
		r.must(h.Services.Create(service))
	}
	for name, port := range machine.Rules {
		r.must(h.Firewall.Allow(r.Context(), host.FirewallRule{Name: name, Port: port}))
	}
	for set, items := range map[host.Set][]string{h.Exclusions: machine.Exclusions, h.Roots: machine.Roots} {
		for _, item := range items {
			r.must(set.Add(r.Context(), item))
		}
	}
}

func (r *rig) setValues(keys simhost.RegistryKeys) {
	r.Helper()
	for key, values := range keys {
		for name, value := range values {
			r.must(r.Host().Registry.SetValue(key, name, value))
		}
	}
}

func TestStoredStateOpensWhole(t *testing.T) {
	onStoredHosts(t, func(r *rig, files fs.FS, machine storedHost) {
		r.restore(files, machine)
		d, written := disk.Disk{Files: r.Host().Files}, os.DirFS(r.LocalPath(home))
		s, err := state.Load(d)
		r.must(err)
		s.Sequence++ // Only a change is saved.
		r.must(s.Save(d))
		want := decodeFile[map[string]any](r, files, "state.json")
		want["sequence"] = want["sequence"].(float64) + 1
		equal(r, "the state after a load and a save", decodeFile[map[string]any](r, written, "state.json"), want)

		for _, service := range s.Plan.GetServices() {
			name := "run/" + service.GetName() + ".json"
			want := decodeFile[map[string]any](r, files, name)
			run, err := state.LoadRun(d, service.GetName(), want["bootID"].(string))
			r.must(err)
			r.must(run.Save(d, service.GetName()))
			equal(r, name, decodeFile[map[string]any](r, written, name), want)
		}
	})
}

func TestAStoredHostBootsUnchangedAndIsRemovedWhole(t *testing.T) {
	onStoredHosts(t, func(r *rig, files fs.FS, machine storedHost) {
		for _, path := range machine.Foreign {
			r.write(path, machine.Files[path])
		}
		for path, content := range machine.Replaced {
			r.write(path, content)
		}
		r.setValues(machine.RegistryBefore)
		before := r.snapshotWithRegistry()
		r.restore(files, machine)
		// Test data holds no private key, and a certificate with none is deleted.
		r.write(clientCert, r.certificate("win-1", time.Now().AddDate(1, 0, 0)))
		was := decodeFile[state.State](r, files, "state.json")
		for range 5 { // Past every boot that the state names.
			r.PowerOff()
			r.PowerOn()
		}
		time.Sleep(time.Minute)
		r.makeNetworks()

		facts := r.wantHealthy(was.Plan.GetRevision())
		equal(r, "identity", []string{facts.GetStored().GetHostId(), facts.GetStored().GetClusterId()}, []string{"host-1", "cluster-1"})
		equal(r, "repairs", facts.GetRepairs(), was.Repairs)
		// Another fingerprint would restart a serving node's services as soon as the agent is upgraded.
		for _, service := range was.Plan.GetServices() {
			name := "run/" + service.GetName() + ".json"
			equal(r, name, decodeFile[state.Run](r, os.DirFS(r.LocalPath(home)), name).Fingerprint, decodeFile[state.Run](r, files, name).Fingerprint)
		}

		r.ok("remove", &pb.AgentRequest{Sequence: was.Sequence + 1})
		equal(r, "the host", r.snapshotWithRegistry(), before)
		equal(r, "routes", len(r.List(simhost.Routes)), 0)
	})
}

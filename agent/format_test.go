package agent_test

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/state"
	pb "github.com/casement-project/casement/proto/casement/v1"
)

func (r *rig) storedState() state.State {
	r.Helper()
	return decodeFile[state.State](r, os.DirFS(r.LocalPath(home)), "state.json")
}

func TestMigratingAStoredStateLosesNothing(t *testing.T) {
	onStoredHosts(t, func(r *rig, files fs.FS, machine storedHost) {
		r.restore(files, machine)
		d := disk.Disk{Files: r.Host().Files}
		s, err := state.Load(d)
		r.must(err)
		s.Migrate()
		r.must(s.Save(d))
		want := decodeFile[map[string]any](r, files, "state.json")
		want["format"] = float64(state.Format)
		equal(r, "the migrated state", decodeFile[map[string]any](r, os.DirFS(r.LocalPath(home)), "state.json"), want)
	})
}

func TestTheFormatIsRaisedOnlyOnceTheEarlierResidentAgentIsGone(t *testing.T) {
	onRig(t, func(r *rig) {
		plan := r.join()
		equal(r, "a new host's format", r.storedState().Format, state.Format)
		d := disk.Disk{Files: r.Host().Files}
		s, err := state.Load(d)
		r.must(err)
		s.Format = 1
		r.must(s.Save(d))

		r.uploadAgent("agent 2")
		r.stage(r.plan("two", "runtime 1", "daemon 2"))
		time.Sleep(time.Minute)
		equal(r, "the format after staging", r.storedState().Format, 1)

		r.ok("activate", &pb.AgentRequest{Plan: plan, KeepRevision: true})
		equal(r, "the format after activation", r.storedState().Format, state.Format)
		r.wantHealthy("one")
		r.wantEvents()
	})
}

func TestAnEntryThatFormat1LacksRaisesTheFormat(t *testing.T) {
	onRig(t, func(r *rig) {
		r.must(os.MkdirAll(r.LocalPath(home), 0o755))
		for _, journal := range []state.Journal{
			{HostFiles: []*state.HostFile{{Path: `C:\app.ini`}}},
			{RegistryValues: []*state.RegistryValue{{Key: `SOFTWARE\App`}}},
			{RegistryKeys: []string{`SOFTWARE\App`}},
		} {
			s := &state.State{Format: 1, HostID: "host-1", Journal: journal}
			r.must(s.Save(disk.Disk{Files: r.Host().Files}))
			equal(r, "format", r.storedState().Format, 2)
		}
	})
}

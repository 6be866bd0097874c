//go:build !wine

// Wine keeps no access list, restarts no service and links to no directory.

package contract

import (
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
)

// openToUsers reports whether a path's access list names the Users group.
func (m *machine) openToUsers(path string) bool {
	m.Helper()
	sddl, err := m.Files.Security(path)
	m.must(err)
	return strings.Contains(sddl, ";BU)")
}

func TestARestrictedDirectoryClosesAllThatIsInIt(t *testing.T) {
	m := onMachine(t)
	m.must(m.Files.MkdirRestricted(scratch + `\new`))
	if m.openToUsers(m.write(`new\secret`, "")) {
		t.Error("a file in a new restricted folder is open")
	}

	earlier := m.write("earlier", "")
	before, err := m.Files.Security(scratch)
	m.must(err)
	m.must(m.Files.SetSecurity(scratch, host.RestrictedSDDL))
	if m.openToUsers(earlier) {
		t.Error("a file stays open after its folder is restricted")
	}
	m.must(m.Files.SetSecurity(scratch, before))
	if !m.openToUsers(earlier) {
		t.Error("a file stays closed after its folder's access list is put back")
	}
}

func TestPodVolumesAreOpenToAContainersUser(t *testing.T) {
	m := onMachine(t)
	m.must(m.Files.SetSecurity(scratch, host.PodVolumesSDDL))
	m.must(m.Files.Mkdir(scratch + `\pod`))
	if !m.openToUsers(m.write(`pod\token`, "")) {
		t.Error("a pod cannot read its own volume")
	}
}

func TestAUsersDirectoryIsNotTrusted(t *testing.T) {
	m := onMachine(t)
	m.must(m.Files.SetSecurity(scratch, "O:BUD:(A;OICI;FA;;;BU)(A;OICI;FA;;;BA)"))
	if trusted, err := m.Files.Trusted(scratch); trusted || err != nil {
		t.Errorf("trusted is %t: %v", trusted, err)
	}
}

// The kubelet links pods' directories to their persistent volumes, and removal must not follow.
func TestALinkIsNoDirectoryAndGoesWithoutItsTarget(t *testing.T) {
	m := onMachine(t)
	m.must(m.Files.Mkdir(scratch + `\pods`))
	m.must(m.Files.Mkdir(scratch + `\volume`))
	data := m.write(`volume\data`, "a user's")
	m.must(m.link(scratch+`\volume`, scratch+`\pods\link`))
	if entries, err := m.Files.ReadDir(scratch + `\pods`); len(entries) != 1 || entries[0].IsDir() {
		t.Errorf("the folder holds %v: %v", entries, err)
	}
	m.must(m.Files.Remove(scratch + `\pods\link`))
	if m.read(data) != "a user's" {
		t.Error("the link's target was emptied")
	}
}

func TestWindowsRestartsAServiceAfterEveryCrash(t *testing.T) {
	m := onMachine(t)
	m.createService(100 * time.Millisecond)
	pid := m.startService()
	for range 3 {
		m.kill(pid)
		killed := pid
		m.eventually("a new process", func() bool {
			pid = m.awaitState(host.Running).PID
			return pid != killed
		})
	}
}

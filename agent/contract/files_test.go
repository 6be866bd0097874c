package contract

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/casement-project/casement/agent/host"
)

func TestWhatIsMissingOrPresentIsToldByItsError(t *testing.T) {
	m := onMachine(t)
	for _, path := range []string{scratch + `\none`, scratch + `\none\deeper`} {
		_, statErr := m.Files.Stat(path)
		_, openErr := m.Files.OpenFile(path, os.O_RDONLY)
		_, listErr := m.Files.ReadDir(path)
		_, trustErr := m.Files.Trusted(path)
		for what, err := range map[string]error{
			"stat": statErr, "open": openErr, "list": listErr, "owner": trustErr, "remove": m.Files.Remove(path), "rename": m.Files.Rename(path, scratch+`\to`),
		} {
			m.wantError(what+" of "+path, err, fs.ErrNotExist)
		}
	}
	m.wantError("a second folder", m.Files.Mkdir(scratch), fs.ErrExist)
	m.wantError("a second restricted folder", m.Files.MkdirRestricted(scratch), fs.ErrExist)
	m.write("file", "")
	if m.Files.Remove(scratch) == nil {
		t.Error("a folder was removed with a file in it")
	}
}

func TestFilesKeepTheirBytesUnderAnySpellingOfALongPath(t *testing.T) {
	m := onMachine(t)
	const content = "line\r\nline\n\x00\x1a\xff"
	dir := strings.Repeat("folder", 30)
	m.must(m.Files.MkdirRestricted(scratch + `\` + dir))
	file := dir + `\` + strings.Repeat("Größe", 30)
	m.write(file, "old")
	path := m.write(file, content)
	if got := m.read(strings.ToUpper(path)); got != content {
		t.Errorf("read %q", got)
	}
	if entries, err := m.Files.ReadDir(scratch + `\` + dir); len(entries) != 1 {
		t.Errorf("the folder holds %v: %v", entries, err)
	}
	if trusted, err := m.Files.Trusted(path); !trusted {
		t.Errorf("an administrator's file is not trusted: %v", err)
	}
	if free, err := m.Files.FreeBytes(scratch); free == 0 {
		t.Errorf("no room: %v", err)
	}
}

func TestAnOpenFileCannotBeDeletedOrReplaced(t *testing.T) {
	m := onMachine(t)
	path, other := m.write("file", "old"), m.write("other", "new")
	file := m.open(path)
	m.wantError("remove", m.Files.Remove(path), host.ErrLocked)
	m.wantError("replace", m.Files.Rename(other, path), host.ErrLocked)
	m.wantError("rename", m.Files.Rename(path, scratch+`\aside`), host.ErrLocked)
	m.must(file.Close())
	m.must(m.disk.Rename(other, path))
}

func TestARunningBinaryCanOnlyBeMovedAside(t *testing.T) {
	m := onMachine(t)
	binary, other, aside := m.install("program.exe"), m.write("other", ""), scratch+`\aside.exe`
	pid := m.start(binary, "idle")
	_, err := m.Files.OpenFile(binary, os.O_WRONLY)
	m.wantError("overwrite", err, host.ErrLocked)
	m.wantError("remove", m.Files.Remove(binary), host.ErrLocked)
	m.wantError("replace", m.Files.Rename(other, binary), host.ErrLocked)
	m.must(m.disk.Rename(binary, aside))
	m.wantError("remove from aside", m.Files.Remove(aside), host.ErrLocked)
	m.kill(pid)
	m.must(m.disk.Remove(aside))
}

package logfile_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/logfile"
	"github.com/casement-project/casement/agent/simhost"
)

const path = `C:\Users\kubelet.log`

func newLog(t *testing.T) (*logfile.Writer, host.Files) {
	m, err := simhost.New(simhost.Config{Root: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	log := &logfile.Writer{Files: m.Host().Files, Path: path}
	t.Cleanup(log.Close)
	return log, log.Files
}

// fill writes a whole log's worth, which ends in a line with this number.
func fill(log *logfile.Writer, number int) {
	_, _ = log.Write(fmt.Appendf(bytes.Repeat([]byte("x"), logfile.MaxSize), "\n%d\n", number))
}

func wantTail(t *testing.T, files host.Files, path string, lines int, want string) {
	t.Helper()
	if got, _, err := logfile.Tail(disk.Disk{Files: files}, path, lines, 100); string(got) != want || err != nil {
		t.Errorf("%s ends in %q, want %q: %v", path, got, want, err)
	}
}

func TestALogRotatesAndKeepsItsNewestBackups(t *testing.T) {
	log, files := newLog(t)
	for number := range logfile.Backups + 1 {
		fill(log, number)
	}
	fmt.Fprintln(log, "newest")

	entries, err := files.ReadDir(`C:\Users`)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if want := []string{"kubelet.log", "kubelet.log.1", "kubelet.log.2", "kubelet.log.3", "kubelet.log.4"}; !slices.Equal(names, want) {
		t.Errorf("the folder holds %q: %v", names, err)
	}
	wantTail(t, files, path, 2, "4\nnewest\n")
	wantTail(t, files, path+".4", 1, "1\n")
}

func TestAReaderDelaysRotationAndCostsNoLine(t *testing.T) {
	log, files := newLog(t)
	fill(log, 1)
	reader, err := files.OpenFile(path, os.O_RDONLY)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(log, "while read")
	_ = reader.Close()
	fmt.Fprintln(log, "afterwards")
	wantTail(t, files, path+".1", 2, "1\nwhile read\n")
	wantTail(t, files, path, 1, "afterwards\n")
}

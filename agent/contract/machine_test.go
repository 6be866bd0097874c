package contract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/casement-project/casement/agent"
	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/winpath"
)

const (
	// scratch is the one directory that the tests use, beside the agent's own. Its name needs quoting and is not ASCII.
	scratch  = `C:\casement contract é`
	name     = "casement-contract"
	pipe     = `\\.\pipe\` + name
	patience = 2 * time.Minute
)

// machine is the host under test. Each kind provides newMachine.
type machine struct {
	*testing.T
	host.Host
	disk disk.Disk
	// image is the content of a binary that runs play.
	image []byte
	// link makes a symbolic link to a directory.
	link func(target, path string) error
}

func onMachine(t *testing.T) *machine {
	m := newMachine(t)
	m.T, m.disk = t, disk.Disk{Files: m.Files}
	m.removeTree(scratch)
	m.must(m.Files.Mkdir(scratch))
	t.Cleanup(func() {
		for _, process := range m.running(scratch) {
			m.must(errors.Join(m.Processes.Kill(process.PID), m.Processes.Wait(context.Background(), process.PID)))
		}
		m.removeTree(scratch)
	})
	return m
}

// actor is a running copy of a machine's image.
type actor struct {
	host.Host
	args   []string
	output io.Writer
	getenv func(name string) string
	// serveCRI answers as a container runtime for as long as the process lives.
	serveCRI func(pipe string) error
	// startShim starts a binary as containerd does, to idle by itself.
	startShim func(binary string) error
}

// play does what the first argument says. With any other, the binary is the agent.
func (a actor) play(ctx context.Context) int {
	var err error
	switch rest := a.args[2:]; a.args[1] {
	case "echo":
		fmt.Fprintf(a.output, "%q %s", rest[1:], a.getenv("CONTRACT"))
		code, _ := strconv.Atoi(rest[0])
		return code
	case "serve":
		if a.Services.Serve(ctx, name, func(ctx context.Context) error { <-ctx.Done(); return nil }) != nil {
			return 1
		}
		return 0
	case "idle":
	case "lock":
		_, err = a.System.TryLock()
	case "runtime":
		err = a.serveCRI(pipe)
	case "start":
		_, _, err = a.Processes.Start(host.Command{Args: rest})
	case "tree":
		go func() { _, _ = a.Processes.RunTree(ctx, host.Command{Args: rest}) }()
	case "leave":
		if a.startShim(rest[0]) != nil {
			return 1
		}
		return 0
	case "shim":
		err = a.startShim(rest[0])
	default:
		return agent.Main(ctx, a.Host, a.args, a.output)
	}
	if err != nil {
		fmt.Fprintln(a.output, err)
		return 1
	}
	fmt.Fprintln(a.output, "ready")
	select {
	case <-ctx.Done():
	case <-time.After(time.Hour):
	}
	return 0
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) wantError(what string, got, want error) {
	m.Helper()
	if !errors.Is(got, want) {
		m.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (m *machine) eventually(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func (m *machine) write(file, content string) string {
	m.Helper()
	path := winpath.Join(scratch, file)
	m.must(m.disk.Write(path, []byte(content)))
	return path
}

func (m *machine) read(path string) string {
	m.Helper()
	data, err := m.disk.Read(path, 1<<20)
	if !errors.Is(err, fs.ErrNotExist) {
		m.must(err)
	}
	return string(data)
}

func (m *machine) exists(path string) bool {
	m.Helper()
	exists, err := m.disk.Exists(path)
	m.must(err)
	return exists
}

func (m *machine) open(path string) host.File {
	m.Helper()
	file, err := m.disk.Open(path, os.O_RDONLY)
	m.must(err)
	return file
}

func (m *machine) removeTree(path string) {
	m.Helper()
	entries, err := m.disk.List(path)
	m.must(err)
	for _, entry := range entries {
		if entry.IsDir {
			m.removeTree(entry.Path)
		}
		m.must(m.disk.Remove(entry.Path))
	}
	m.must(m.disk.Remove(path))
}

func (m *machine) install(file string) string { return m.write(file, string(m.image)) }

// start runs a binary that idles, and returns once it is ready.
func (m *machine) start(args ...string) int {
	m.Helper()
	var output transcript
	pid, wait, err := m.Processes.Start(host.Command{Args: args, Output: &output})
	m.must(err)
	go wait()
	m.eventually("the program to start", func() bool { return strings.HasSuffix(output.String(), "\n") })
	if output.String() != "ready\n" {
		m.Fatalf("%q: %s", args, output.String())
	}
	return pid
}

func (m *machine) kill(pid int) {
	m.Helper()
	m.must(m.Processes.Kill(pid))
	m.await(pid)
}

func (m *machine) await(pid int) {
	m.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	m.must(m.Processes.Wait(ctx, pid))
}

// running returns the processes of a binary, or of any in a directory.
func (m *machine) running(path string) []host.Process {
	m.Helper()
	all, err := m.Processes.List()
	m.must(err)
	return slices.DeleteFunc(all, func(p host.Process) bool { return !winpath.Within(p.Program, path) })
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/casement-project/casement/lab/sshd"
)

// machine is the Windows host that this binary runs on.
type machine struct{}

func (machine) OpenFile(path string, flag int) (sshd.File, error) {
	return os.OpenFile(path, flag, 0o644)
}
func (machine) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (machine) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (machine) Mkdir(path string) error                    { return os.Mkdir(path, 0o755) }
func (machine) Remove(path string) error                   { return os.Remove(path) }
func (machine) Rename(from, to string) error               { return os.Rename(from, to) }

func (machine) Run(ctx context.Context, process sshd.Process) (int, error) {
	return run(exec.CommandContext(ctx, process.Args[0], process.Args[1:]...), process)
}

// RunCmd escapes nothing, as Windows OpenSSH does not.
func (machine) RunCmd(ctx context.Context, text string, process sshd.Process) (int, error) {
	const shell = `C:\windows\system32\cmd.exe`
	cmd := exec.CommandContext(ctx, shell)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `"` + shell + `" /c "` + text + `"`}
	return run(cmd, process)
}

func run(cmd *exec.Cmd, process sshd.Process) (int, error) {
	cmd.Dir, cmd.Env = process.Dir, append(os.Environ(), process.Env...)
	cmd.Stdout, cmd.Stderr = process.Stdout, process.Stderr
	cmd.WaitDelay = 5 * time.Second
	// Through a pipe of our own, so that Wait does not wait for the client to close its input.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	job, err := newJob()
	if err != nil {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(job) }()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	go func() {
		_, _ = io.Copy(stdin, process.Stdin)
		_ = stdin.Close()
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// newJob makes a job whose processes die when it is closed, as a session's do.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

package winhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/casement-project/casement/agent/host"
)

// outputGrace bounds the wait for a dead binary's output, whose pipe its children may keep open.
const outputGrace = 500 * time.Millisecond

type processes struct{}

func (processes) Self() host.Process {
	binary, _ := os.Executable()
	return host.Process{PID: os.Getpid(), Program: binary}
}

func (processes) Start(command host.Command) (int, func() int, error) {
	job, err := newJob()
	if err != nil {
		return 0, nil, explain(err)
	}
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	// A working directory cannot be deleted, and shims inherit it. Its drive is where the kubelet's
	// /var/log goes, so it is C: wherever the binary is.
	cmd.Dir = `C:\`
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = environment(command.Env), command.Output, command.Output, outputGrace
	if err := cmd.Start(); err != nil {
		closeHandle(job)
		return 0, nil, explain(err)
	}
	wait := func() int {
		defer closeHandle(job)
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}
	var exited bool
	handleErr := cmd.Process.WithHandle(func(handle uintptr) {
		err = windows.AssignProcessToJobObject(job, windows.Handle(handle))
		event, _ := windows.WaitForSingleObject(windows.Handle(handle), 0)
		exited = event == windows.WAIT_OBJECT_0
	})
	if err = errors.Join(err, handleErr); err != nil && !exited {
		_ = cmd.Process.Kill()
		wait()
		return 0, nil, explain(fmt.Errorf("tying %s to its wrapper: %w", command.Args[0], err))
	}
	return cmd.Process.Pid, wait, nil
}

// newJob makes a job that kills its one process when the caller dies. That process's children
// leave the job as they are born, so containerd's shims and their containers run on.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	err = limitJob(job, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE|
		windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK|windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK)
	if err != nil {
		closeHandle(job)
	}
	return job, err
}

// environment relies on os/exec, for which the last value of a name wins in any letter case.
func environment(added []string) []string {
	env := os.Environ()
	for _, entry := range added {
		if name, _, _ := strings.Cut(entry, "="); strings.EqualFold(name, "PATH") {
			entry += ";" + os.Getenv("PATH")
		}
		env = append(env, entry)
	}
	return env
}

func (processes) List() ([]host.Process, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, explain(err)
	}
	defer closeHandle(snapshot)
	var all []host.Process
	name := make([]uint16, windows.MAX_LONG_PATH)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		// One that cannot be opened has ended, or is part of Windows.
		handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, entry.ProcessID)
		if err != nil {
			continue
		}
		size := uint32(len(name))
		if windows.QueryFullProcessImageName(handle, 0, &name[0], &size) == nil {
			all = append(all, host.Process{PID: int(entry.ProcessID), Program: windows.UTF16ToString(name[:size])})
		}
		closeHandle(handle)
	}
	return all, explain(except(err, windows.ERROR_NO_MORE_FILES))
}

// withProcess does nothing if the process is gone.
func withProcess(pid int, access uint32, use func(windows.Handle) error) error {
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return explain(except(err, windows.ERROR_INVALID_PARAMETER))
	}
	defer closeHandle(handle)
	return explain(use(handle))
}

func (processes) Wait(ctx context.Context, pid int) error {
	return withProcess(pid, windows.SYNCHRONIZE, func(process windows.Handle) error {
		cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
		if err != nil {
			return err
		}
		defer closeHandle(cancelled)
		signalled := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			_ = windows.SetEvent(cancelled)
			close(signalled)
		})
		event, err := windows.WaitForMultipleObjects([]windows.Handle{process, cancelled}, false, windows.INFINITE)
		if !stop() {
			<-signalled // The handle must outlive its use.
		}
		if err != nil || event == windows.WAIT_OBJECT_0 {
			return err
		}
		return ctx.Err()
	})
}

func (processes) Kill(pid int) error {
	return withProcess(pid, windows.PROCESS_TERMINATE, func(process windows.Handle) error { return windows.TerminateProcess(process, 1) })
}

package winhost

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/casement-project/casement/agent/host"
)

// os/exec closes a new process's thread handle, which ResumeThread would need.
var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (processes) RunTree(ctx context.Context, command host.Command) (int, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, explain(err)
	}
	defer closeHandle(job)
	if err := limitJob(job, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE|windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK); err != nil {
		return 0, explain(err)
	}
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Dir = `C:\`
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = environment(command.Env), command.Output, command.Output, outputGrace
	// It does nothing until it is in the job, so neither it nor a child can outlive a caller that dies just now.
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		return 0, explain(err)
	}
	handleErr := cmd.Process.WithHandle(func(process uintptr) { err = resumeInJob(job, process) })
	if err := errors.Join(err, handleErr); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return 0, explain(fmt.Errorf("tying %s to its caller: %w", command.Args[0], err))
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
		_ = limitJob(job, windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK) // The exit code matters more than what it left running.
		return cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		_ = windows.TerminateJobObject(job, 1)
		<-exited
		return 0, ctx.Err()
	}
}

func resumeInJob(job windows.Handle, process uintptr) error {
	if err := windows.AssignProcessToJobObject(job, windows.Handle(process)); err != nil {
		return err
	}
	if status, _, _ := ntResumeProcess.Call(process); windows.NTStatus(status) != windows.STATUS_SUCCESS {
		return windows.NTStatus(status)
	}
	return nil
}

func limitJob(job windows.Handle, flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

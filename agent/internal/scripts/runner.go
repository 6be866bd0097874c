package scripts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/logfile"
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// rebootCode is ERROR_SUCCESS_REBOOT_REQUIRED, as installers return it.
	rebootCode = 3010
	// diskRetry is how often the runner tries again while it cannot keep its record, as on a full disk.
	diskRetry = 5 * time.Second
	// Without a byte-order mark, Windows PowerShell reads a script in the system's ANSI code page.
	byteOrderMark = "\uFEFF"
	cutShort      = "was cut short, since the host or its casement-agent service stopped; a script that needs a reboot must exit with 3010"
)

// runner has its own view of the machine, since it works beside the resident agent's passes.
type runner struct {
	host.Host
	disk disk.Disk
	log  *slog.Logger
	boot string
	runs state.ScriptRuns
	// plan is the active one, whose secret files a script might print.
	plan *casementv1.Plan
}

// RunQueued runs the script that waits for the resident agent, if any, and returns when it has ended or ctx does.
// The resident agent calls it once, as it starts: a script dies with it, so no earlier one can still be running.
func RunQueued(ctx context.Context, m *local.Machine) {
	r := &runner{Host: m.Host, disk: m.Disk, log: m.Log}
	var queued *state.QueuedScript
	r.persist(ctx, func() (err error) {
		queued, err = r.take()
		return err
	})
	if queued == nil {
		return
	}
	run := r.run(ctx, queued)
	r.runs.Last[queued.Name] = run
	if queued.Once && run.Failure == "" {
		r.runs.Succeeded[state.ScriptVersion(queued.Name, disk.Sum(queued.Text))] = run.RebootIn
	}
	r.persist(ctx, func() error { return r.runs.Save(r.disk) })
}

// persist tries until it succeeds or ctx ends.
func (r *runner) persist(ctx context.Context, try func() error) {
	err := try()
	if err != nil {
		r.log.Error("cannot keep the record of scripts", "error", err)
	}
	for ; err != nil; err = try() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(diskRetry):
		}
	}
}

// load reports false if this host has never been given a script.
func (r *runner) load() (bool, error) {
	if exists, err := r.disk.Exists(state.Scripts); !exists {
		return false, err
	}
	// What an ordinary user could have planted must not run as SYSTEM.
	planted, plantedErr := state.Planted(r.disk)
	trusted, trustedErr := r.disk.Trusted(state.Scripts)
	if err := errors.Join(plantedErr, trustedErr); err != nil || planted || !trusted {
		return false, err
	}
	info, err := r.System.Info()
	if err != nil {
		return false, err
	}
	stored, _ := state.Load(r.disk) // A verb queues nothing on a host whose state cannot be read.
	r.boot, r.plan = info.BootID, stored.Active()
	r.runs, err = state.LoadScriptRuns(r.disk)
	return err == nil, err
}

// take fails the run that an earlier resident agent left unfinished, and records the queued one as started.
// Only a person can know whether half a script may be run again.
func (r *runner) take() (*state.QueuedScript, error) {
	if found, err := r.load(); !found {
		return nil, err
	}
	queued, err := state.LoadQueuedScript(r.disk, r.boot, r.System.Now())
	if err != nil {
		return nil, err
	}
	unfinished := running(r.runs)
	if unfinished != "" {
		r.runs.Last[unfinished] = state.ScriptRun{ID: r.runs.Last[unfinished].ID, Ended: true, Failure: cutShort}
	}
	if queued != nil && r.runs.Last[queued.Name].ID == queued.RunID {
		queued = nil
	}
	if queued != nil {
		r.runs.Last[queued.Name] = state.ScriptRun{ID: queued.RunID}
	}
	if queued != nil || unfinished != "" {
		if err := r.runs.Save(r.disk); err != nil {
			return nil, err
		}
	}
	if err := state.ForgetQueuedScript(r.disk); err != nil {
		r.log.Warn("cannot empty the queue of scripts", "error", err)
	}
	return queued, nil
}

// run keeps the script's output in its log, between a line for its start and one for its end.
func (r *runner) run(ctx context.Context, script *state.QueuedScript) state.ScriptRun {
	log := &logfile.Writer{Files: r.Files, Path: LogPath(script.Name)}
	defer log.Close()
	note := func(what string) {
		fmt.Fprintf(log, "%s %s: %s %s\n", r.System.Now().UTC().Format(time.RFC3339), local.ResidentName, script.Name, what)
		r.log.Info(script.Name + " " + what)
	}
	note("has started")
	var last lastLines
	output := newMasker(io.MultiWriter(log, &last), r.secrets(script))
	code, err := r.execute(ctx, script, output)
	output.Flush()
	if !last.endsLine() {
		fmt.Fprintln(log)
	}
	ending := fmt.Sprintf("exited with code %d", code)
	if err != nil {
		ending = err.Error()
	}
	note(ending)

	run := state.ScriptRun{ID: script.RunID, Ended: true}
	switch {
	case err != nil || code != 0 && code != rebootCode:
		run.Failure = local.Text(strings.TrimSuffix(ending+": "+last.String(), ": "))
	case code == rebootCode:
		run.RebootIn = r.boot
	}
	return run
}

// execute returns an error, in words that follow the script's name, unless the script exited by itself.
func (r *runner) execute(ctx context.Context, script *state.QueuedScript, output io.Writer) (int, error) {
	path := state.Scripts + `\` + disk.Sum(script.Text) + ".ps1"
	if err := r.disk.Write(path, append([]byte(byteOrderMark), bytes.TrimPrefix(script.Text, []byte(byteOrderMark))...)); err != nil {
		return 0, fmt.Errorf("could not start: %w", err)
	}
	defer func() { _ = r.disk.Remove(path) }() // The directory goes with the host.
	limited, cancel := context.WithTimeout(ctx, script.Timeout)
	defer cancel()
	code, err := r.Processes.RunTree(limited, host.Command{
		Args: []string{host.PowerShell, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", path},
		Env:  script.Env, Output: output,
	})
	switch {
	case err == nil:
		return code, nil
	case ctx.Err() != nil:
		return 0, errors.New(cutShort)
	case limited.Err() != nil:
		return 0, fmt.Errorf("did not end within %s, and was stopped", script.Timeout)
	}
	return 0, fmt.Errorf("could not start: %w", err)
}

// secrets are the values of the script's environment, and the contents of the pool's files from Secrets.
func (r *runner) secrets(script *state.QueuedScript) (values []string) {
	for _, entry := range script.Env {
		_, value, _ := strings.Cut(entry, "=")
		values = append(values, value)
	}
	for _, file := range slices.Concat(r.plan.GetHostSettings().GetFiles(), r.plan.GetLive().GetHostSettings().GetFiles()) {
		if file.GetSecret() {
			values = append(values, strings.TrimPrefix(string(file.GetContent()), byteOrderMark))
		}
	}
	return values
}

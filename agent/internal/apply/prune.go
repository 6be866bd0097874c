package apply

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
)

// Prune deletes old binaries and old agents. What is in use waits for the next activation.
func (a *Applier) Prune(ctx context.Context) error {
	agents, _ := a.Disk.List(state.Agents)
	for _, entry := range agents {
		if !winpath.Equal(entry.Path, a.State.Agent) {
			_ = a.Files.Remove(entry.Path) // Wrappers run the agent that started them.
		}
	}
	return a.PruneBinaries(ctx)
}

// PruneBinaries keeps those of the active revision, the one before it and the one last staged, and the live files' downloads.
func (a *Applier) PruneBinaries(context.Context) error {
	if a.State.Rebuilt {
		return nil // Until an activation, nothing says which revision the node serves with.
	}
	keep := slices.Concat(local.ComponentDirs(a.State.Active()), a.State.Previous, a.State.Staged)
	for _, component := range a.State.Active().GetLive().GetComponents() {
		keep = append(keep, component.GetFolder())
	}
	old := slices.DeleteFunc(slices.Clone(a.State.Components), func(c *state.Component) bool { return local.HasPath(keep, c.Folder) })
	for _, component := range old {
		component.Complete = false
	}
	if err := a.Save(); err != nil {
		return err
	}
	for _, component := range old {
		if err := a.pruneComponent(component); err != nil {
			a.Log.Info("old binaries stay for now", "directory", component.Folder, "cause", err)
		}
	}
	return a.Save()
}

func (a *Applier) pruneComponent(component *state.Component) error {
	// A shim that outlived its containerd may still need the files beside it.
	if running, err := a.supervisor.RunningFrom(component.Folder); err != nil || len(running) > 0 {
		return errors.Join(err, host.ErrLocked)
	}
	for _, binary := range component.Binaries {
		if !local.HasPath(a.State.Journal.Files, binary.Path) {
			continue
		}
		for _, path := range []string{disk.Temporary(binary.Path), binary.Path} {
			if err := a.Files.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		a.State.Journal.Files = local.Without(a.State.Journal.Files, binary.Path)
	}
	if err := a.dropParent(a.State.Active(), component.Folder); err != nil {
		return err
	}
	a.State.Components = slices.DeleteFunc(a.State.Components, func(c *state.Component) bool { return c == component })
	a.Changed("pruned %s", component.Folder)
	return nil
}

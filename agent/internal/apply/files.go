package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// claimable reports whether the agent may write a file. Somebody else's file is an error,
// unless it has the wanted digest and so needs no writing.
func (a *Applier) claimable(path, digest string) (bool, error) {
	if local.HasPath(a.State.Journal.Files, path) || winpath.Within(path, state.Home) {
		return true, nil
	}
	actual, err := a.Disk.Digest(path)
	if err == nil && actual != "" && actual != digest {
		err = fmt.Errorf("%s exists and is not Casement's: move it away", path)
	}
	return err == nil && actual == "", err
}

// ClaimFile adds a file to the journal, which the caller must save before writing it.
func (a *Applier) ClaimFile(path, digest string) error {
	ours, err := a.claimable(path, digest)
	if ours && !local.HasPath(a.State.Journal.Files, path) {
		a.State.Journal.Files = append(a.State.Journal.Files, path)
	}
	return err
}

// CheckConflicts finds the files and services that stand in a plan's way, and changes nothing.
func (a *Applier) CheckConflicts(plan *casementv1.Plan) error {
	var errs []error
	for _, file := range local.PlanFiles(plan) {
		_, err := a.claimable(file.GetPath(), disk.Sum(file.GetContent()))
		errs = append(errs, err)
	}
	if kubelet := plan.GetKubelet(); kubelet != nil {
		_, err := a.claimable(kubelet.GetBootstrapKubeconfigPath(), "")
		errs = append(errs, err)
	}
	errs = append(errs, a.checkServiceFree(local.ResidentName))
	for _, service := range plan.GetServices() {
		errs = append(errs, a.checkServiceFree(service.GetName()))
	}
	return errors.Join(errs...)
}

// DriftedFiles returns the active plan's files that do not have its exact bytes.
func (a *Applier) DriftedFiles() ([]*casementv1.File, error) {
	var drifted []*casementv1.File
	for _, file := range local.PlanFiles(a.State.Active()) {
		digest, err := a.Disk.Digest(file.GetPath())
		if err != nil {
			return nil, err
		}
		if digest != disk.Sum(file.GetContent()) {
			drifted = append(drifted, file)
		}
	}
	return drifted, nil
}

// EnsureFiles writes the active plan's files that are missing or altered.
func (a *Applier) EnsureFiles(context.Context) error {
	drifted, err := a.DriftedFiles()
	if err != nil {
		return err
	}
	for _, file := range drifted {
		if err := a.ClaimFile(file.GetPath(), disk.Sum(file.GetContent())); err != nil {
			return err
		}
		if file.GetPath() == a.State.Active().GetKubelet().GetCaPath() && a.changesAuthorities(file) {
			a.State.CAChanged = true
		}
	}
	if err := a.Save(); err != nil {
		return err
	}
	for _, file := range drifted {
		if err := a.Disk.Write(file.GetPath(), file.GetContent()); err != nil {
			return err
		}
		a.Changed("wrote %s", file.GetPath())
	}
	return nil
}

// DropFiles deletes the journal's files that have left the plan. Binaries are Prune's business.
func (a *Applier) DropFiles(context.Context) error {
	plan := a.State.Active()
	wanted := []string{plan.GetKubelet().GetBootstrapKubeconfigPath(), plan.GetKubelet().GetKubeconfigPath()}
	for _, file := range slices.Concat(local.PlanFiles(plan), plan.GetOverlay().GetTemplates()) {
		wanted = append(wanted, file.GetPath())
	}
	for _, component := range a.State.Components {
		for _, binary := range component.Binaries {
			wanted = append(wanted, binary.Path)
		}
	}
	for _, path := range a.State.Journal.Files {
		if local.HasPath(wanted, path) {
			continue
		}
		if err := a.deleteFile(path); err != nil {
			return err
		}
		a.Changed("deleted %s", path)
		if err := a.dropParent(plan, winpath.Dir(path)); err != nil {
			return err
		}
	}
	return a.Save()
}

func (a *Applier) deleteFile(path string) error {
	if err := a.Disk.RemoveWritten(path); err != nil {
		return err
	}
	a.State.Journal.Files = local.Without(a.State.Journal.Files, path)
	return nil
}

// dropParent deletes a directory that the agent made only for files that are gone.
func (a *Applier) dropParent(plan *casementv1.Plan, path string) error {
	for _, dir := range wantedDirs(plan) {
		if winpath.Equal(dir.GetPath(), path) {
			return nil
		}
	}
	journal := &a.State.Journal
	for i, dir := range journal.Folders {
		if !dir.Created || !winpath.Equal(dir.Path, path) {
			continue
		}
		if entries, err := a.Disk.List(path); err != nil || len(entries) > 0 {
			return err
		}
		if err := a.Disk.Remove(path); err != nil {
			return err
		}
		journal.Folders = append(journal.Folders[:i], journal.Folders[i+1:]...)
		break
	}
	return nil
}

// WriteGenerated writes a file that is not among the active plan's, unless it has this content already.
func (a *Applier) WriteGenerated(path string, content []byte) error {
	if digest, err := a.Disk.Digest(path); err != nil || digest == disk.Sum(content) {
		return err
	}
	// An inherited file stays its installer's, so that the host can be given back.
	if !a.Inherits(path) {
		if err := errors.Join(a.ClaimFile(path, ""), a.Save()); err != nil {
			return err
		}
	}
	if err := a.Disk.Write(path, content); err != nil {
		return err
	}
	a.Log.Info("wrote " + path)
	return nil
}

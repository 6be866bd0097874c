package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// claimable reports whether the agent may write a file. Somebody else's file is an error,
// unless it has the wanted digest and so needs no writing.
func (a *agent) claimable(path, digest string) (bool, error) {
	if hasPath(a.state.Journal.Files, path) || winpath.Within(path, state.Home) {
		return true, nil
	}
	actual, err := a.disk.Digest(path)
	if err == nil && actual != "" && actual != digest {
		err = fmt.Errorf("%s exists and is not Casement's: move it away", path)
	}
	return err == nil && actual == "", err
}

// claimFile adds a file to the journal, which the caller must save before writing it.
func (a *agent) claimFile(path, digest string) error {
	ours, err := a.claimable(path, digest)
	if ours && !hasPath(a.state.Journal.Files, path) {
		a.state.Journal.Files = append(a.state.Journal.Files, path)
	}
	return err
}

// checkConflicts finds what stands in a plan's way, and changes nothing.
func (a *agent) checkConflicts(plan *casementv1.Plan) error {
	if err := a.checkNetworkFree(plan); err != nil {
		return err
	}
	var errs []error
	for _, file := range planFiles(plan) {
		_, err := a.claimable(file.GetPath(), disk.Sum(file.GetContent()))
		errs = append(errs, err)
	}
	if kubelet := plan.GetKubelet(); kubelet != nil {
		_, err := a.claimable(kubelet.GetBootstrapKubeconfigPath(), "")
		errs = append(errs, err)
	}
	errs = append(errs, a.checkServiceFree(residentName))
	for _, service := range plan.GetServices() {
		errs = append(errs, a.checkServiceFree(service.GetName()))
	}
	return errors.Join(errs...)
}

// driftedFiles returns the active plan's files that do not have its exact bytes.
func (a *agent) driftedFiles() ([]*casementv1.File, error) {
	var drifted []*casementv1.File
	for _, file := range planFiles(a.state.Active()) {
		digest, err := a.disk.Digest(file.GetPath())
		if err != nil {
			return nil, err
		}
		if digest != disk.Sum(file.GetContent()) {
			drifted = append(drifted, file)
		}
	}
	return drifted, nil
}

func (a *agent) ensureFiles(context.Context) error {
	drifted, err := a.driftedFiles()
	if err != nil {
		return err
	}
	for _, file := range drifted {
		if err := a.claimFile(file.GetPath(), disk.Sum(file.GetContent())); err != nil {
			return err
		}
	}
	if err := a.save(); err != nil {
		return err
	}
	for _, file := range drifted {
		if err := a.disk.Write(file.GetPath(), file.GetContent()); err != nil {
			return err
		}
		a.did("wrote %s", file.GetPath())
	}
	return nil
}

// dropFiles deletes the journal's files that have left the plan. Binaries are prune's business.
func (a *agent) dropFiles(context.Context) error {
	plan := a.state.Active()
	wanted := []string{plan.GetKubelet().GetBootstrapKubeconfigPath(), plan.GetKubelet().GetKubeconfigPath()}
	for _, file := range slices.Concat(planFiles(plan), plan.GetOverlay().GetTemplates()) {
		wanted = append(wanted, file.GetPath())
	}
	for _, component := range a.state.Components {
		for _, binary := range component.Binaries {
			wanted = append(wanted, binary.Path)
		}
	}
	for _, path := range a.state.Journal.Files {
		if hasPath(wanted, path) {
			continue
		}
		if err := a.deleteFile(path); err != nil {
			return err
		}
		a.did("deleted %s", path)
		if err := a.dropParent(plan, winpath.Dir(path)); err != nil {
			return err
		}
	}
	return a.save()
}

func (a *agent) deleteFile(path string) error {
	if err := a.disk.RemoveWritten(path); err != nil {
		return err
	}
	a.state.Journal.Files = without(a.state.Journal.Files, path)
	return nil
}

// dropParent deletes a folder that the agent made only for files that are gone.
func (a *agent) dropParent(plan *casementv1.Plan, path string) error {
	for _, folder := range wantedFolders(plan) {
		if winpath.Equal(folder.GetPath(), path) {
			return nil
		}
	}
	journal := &a.state.Journal
	for i, folder := range journal.Folders {
		if !folder.Created || !winpath.Equal(folder.Path, path) {
			continue
		}
		if entries, err := a.disk.List(path); err != nil || len(entries) > 0 {
			return err
		}
		if err := a.disk.Remove(path); err != nil {
			return err
		}
		journal.Folders = append(journal.Folders[:i], journal.Folders[i+1:]...)
		break
	}
	return nil
}

package apply

import (
	"errors"
	"io/fs"

	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// CheckStaged fails unless all of a plan's binaries were put in place, and are still there.
func (a *Applier) CheckStaged(plan *casementv1.Plan) error {
	for _, dir := range local.ComponentDirs(plan) {
		if component := local.FindComponent(a.State.Components, dir); component == nil || !component.Complete {
			return reason.NotStaged.Errorf("%s has not been staged", dir)
		}
	}
	missing, err := a.MissingBinaries(plan)
	if len(missing) > 0 {
		return reason.NotStaged.Errorf("%s has been deleted or altered since it was staged", missing[0])
	}
	return err
}

// MissingBinaries returns those of a plan that are gone or have another size. It hashes none, since every probe asks.
func (a *Applier) MissingBinaries(plan *casementv1.Plan) (missing []string, err error) {
	for _, component := range a.State.Components {
		if !local.HasPath(local.ComponentDirs(plan), component.Folder) {
			continue
		}
		for _, binary := range component.Binaries {
			info, statErr := a.Files.Stat(binary.Path)
			if errors.Is(statErr, fs.ErrNotExist) || statErr == nil && info.Size() != binary.Size {
				missing = append(missing, binary.Path)
			} else {
				err = errors.Join(err, statErr)
			}
		}
	}
	return missing, err
}

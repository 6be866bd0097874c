package apply

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// asideSuffix renames an ordinary user's directory that stands where a restricted one belongs.
	// Taking it over would not do: it may hold a planted DLL, or be a junction.
	asideSuffix = ".untrusted"
	// foundDepth is how deep a directory to purge is listed. A directory found at that depth is left whole.
	foundDepth = 4
)

// makeHome makes the directory for the first state, which cannot be journaled.
func (a *Applier) makeHome() error {
	planted, err := state.Planted(a.Disk)
	if planted {
		err = a.setAside(state.Home)
	}
	if err != nil {
		return err
	}
	exists, err := a.Disk.Exists(state.Home)
	if err != nil {
		return err
	}
	if exists {
		return a.Files.SetSecurity(state.Home, host.RestrictedSDDL)
	}
	return a.Files.MkdirRestricted(state.Home)
}

func (a *Applier) setAside(path string) error {
	if err := a.Disk.Rename(path, path+asideSuffix); err != nil {
		return fmt.Errorf("%s belongs to a user who is no administrator, and cannot be moved aside; delete it: %w", path, err)
	}
	return nil
}

// wantedDirs lists every directory that a plan needs, parents first.
func wantedDirs(plan *casementv1.Plan) []*casementv1.Folder {
	wanted := map[string]*casementv1.Folder{}
	add := func(path string) {
		for ; !winpath.IsDrive(path); path = winpath.Dir(path) {
			if wanted[winpath.Key(path)] == nil {
				wanted[winpath.Key(path)] = &casementv1.Folder{Path: winpath.Clean(path)}
			}
		}
	}
	own := []*casementv1.Folder{
		{Path: state.Agents, Disposal: casementv1.Disposal_DISPOSAL_PURGE},
		{Path: state.Runs, Disposal: casementv1.Disposal_DISPOSAL_PURGE},
		{Path: local.LogDir, Restricted: true, Disposal: casementv1.Disposal_DISPOSAL_KEEP},
	}
	for _, dir := range slices.Concat(plan.GetFolders(), own) {
		add(dir.GetPath())
		if entry := wanted[winpath.Key(dir.GetPath())]; entry != nil {
			entry.Restricted, entry.Disposal, entry.PodVolumes = dir.GetRestricted(), dir.GetDisposal(), dir.GetPodVolumes()
		}
	}
	for _, dir := range local.ComponentDirs(plan) {
		add(dir)
	}
	for _, file := range slices.Concat(local.PlanFiles(plan), plan.GetOverlay().GetTemplates()) {
		add(winpath.Dir(file.GetPath()))
	}
	for _, service := range plan.GetServices() {
		add(winpath.Dir(service.GetLogPath()))
	}
	if kubelet := plan.GetKubelet(); kubelet != nil {
		add(winpath.Dir(kubelet.GetBootstrapKubeconfigPath()))
	}
	delete(wanted, winpath.Key(state.Home))
	var dirs []*casementv1.Folder
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		wanted[key].Restricted = wanted[key].GetRestricted() || winpath.Within(key, state.Home)
		dirs = append(dirs, wanted[key])
	}
	return dirs
}

// EnsureDirs journals a plan's directories, then makes and restricts them.
func (a *Applier) EnsureDirs(plan *casementv1.Plan) error {
	var work []func() error
	for _, dir := range wantedDirs(plan) {
		if err := a.clearPlace(dir); err != nil {
			return err
		}
		do, err := a.journalDir(dir)
		if err != nil {
			return err
		}
		switch {
		case do == nil:
		case dir.GetPodVolumes() && !a.dirEntry(dir.GetPath()).Created:
			// Pods may be running, and would lose their volumes if the directory above were restricted first.
			work = slices.Insert(work, 0, do)
		default:
			work = append(work, do)
		}
	}
	if err := a.Save(); err != nil {
		return err
	}
	for _, do := range work {
		if err := do(); err != nil {
			return err
		}
	}
	return a.Save()
}

func (a *Applier) dirEntry(path string) *state.Folder {
	journal := &a.State.Journal
	for _, entry := range journal.Folders {
		if winpath.Equal(entry.Path, path) {
			return entry
		}
	}
	entry := &state.Folder{Path: path}
	journal.Folders = append(journal.Folders, entry)
	return entry
}

// checkParents refuses a new restricted directory below one whose owner could swap it for their own.
// Such a parent may hold anything, so it is not moved aside.
func (a *Applier) checkParents(path string) error {
	if slices.ContainsFunc(a.State.Journal.Folders, func(entry *state.Folder) bool { return winpath.Equal(entry.Path, path) }) {
		return nil
	}
	for parent := winpath.Dir(path); !winpath.IsDrive(parent); parent = winpath.Dir(parent) {
		if trusted, err := a.Disk.Trusted(parent); err != nil {
			return err
		} else if !trusted {
			return fmt.Errorf("%s belongs to a user who is no administrator, and who could replace %s; "+
				"delete it, or give it to Administrators", parent, path)
		}
	}
	return nil
}

// clearPlace moves an ordinary user's directory out of a restricted one's way.
func (a *Applier) clearPlace(dir *casementv1.Folder) error {
	if !dir.GetRestricted() {
		return nil
	}
	if err := a.checkParents(dir.GetPath()); err != nil {
		return err
	}
	if trusted, err := a.Disk.Trusted(dir.GetPath()); trusted || err != nil {
		return err
	}
	a.dirEntry(dir.GetPath())
	if err := a.Save(); err != nil {
		return err
	}
	if err := a.setAside(dir.GetPath()); err != nil {
		return err
	}
	a.Changed("moved an ordinary user's %s aside", dir.GetPath())
	return nil
}

// journalDir notes a directory as it was found, and returns what remains to be done to it, if anything.
func (a *Applier) journalDir(dir *casementv1.Folder) (func() error, error) {
	path, purge := dir.GetPath(), dir.GetDisposal() == casementv1.Disposal_DISPOSAL_PURGE
	exists, err := a.Disk.Exists(path)
	if err != nil || exists && !dir.GetRestricted() && dir.GetDisposal() == casementv1.Disposal_DISPOSAL_UNSPECIFIED {
		return nil, err
	}
	entry := a.dirEntry(path)
	if purge && !entry.Purge && !entry.Created {
		if entry.Found, err = a.inventory(path, foundDepth); err != nil {
			return nil, err
		}
	}
	entry.Purge = entry.Purge || purge
	entry.Keep = entry.Keep || dir.GetDisposal() == casementv1.Disposal_DISPOSAL_KEEP
	if !exists {
		entry.Created = true
		return func() error { return a.makeDir(entry, dir) }, nil
	}
	return a.journalRestriction(entry, dir)
}

// journalRestriction notes the access list of a directory that exists, and returns what restricts it, if anything must.
func (a *Applier) journalRestriction(entry *state.Folder, dir *casementv1.Folder) (func() error, error) {
	path := dir.GetPath()
	// Pods that run under inherited services read their volumes from such a directory, so it is left as it is until the move.
	if !dir.GetRestricted() || entry.Restricted || a.State.Inherited() != nil {
		return nil, nil
	}
	security, err := a.Files.Security(path)
	if err != nil || strings.Replace(security, "D:PAI", "D:P", 1) == restriction(dir) {
		entry.Restricted = err == nil
		return nil, err
	}
	if !entry.Created {
		entry.Security = cmp.Or(entry.Security, security)
	}
	return func() error {
		err := a.Files.SetSecurity(path, restriction(dir))
		entry.Restricted = err == nil
		return err
	}, nil
}

func restriction(dir *casementv1.Folder) string {
	if dir.GetPodVolumes() {
		return host.PodVolumesSDDL
	}
	return host.RestrictedSDDL
}

func (a *Applier) makeDir(entry *state.Folder, dir *casementv1.Folder) error {
	mkdir := a.Files.Mkdir
	if dir.GetRestricted() {
		mkdir = a.Files.MkdirRestricted
	}
	if err := mkdir(entry.Path); err != nil {
		return err
	}
	if dir.GetPodVolumes() {
		entry.Restricted = false
		if err := a.Files.SetSecurity(entry.Path, host.PodVolumesSDDL); err != nil {
			return err
		}
	}
	entry.Restricted = dir.GetRestricted()
	a.Changed("made the directory %s", entry.Path)
	return nil
}

func (a *Applier) inventory(dir string, depth int) ([]string, error) {
	entries, err := a.Disk.List(dir)
	var found []string
	for _, entry := range entries {
		found = append(found, winpath.Key(entry.Path))
		if entry.IsDir && depth > 1 {
			below, listErr := a.inventory(entry.Path, depth-1)
			found, err = append(found, below...), errors.Join(err, listErr)
		}
	}
	return found, err
}

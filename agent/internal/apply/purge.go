package apply

import (
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
)

// removeDirs disposes of the journal's directories, deepest first.
func (a *Applier) removeDirs() error {
	dirs := slices.SortedFunc(slices.Values(a.State.Journal.Folders), func(x, y *state.Folder) int {
		return strings.Compare(winpath.Key(y.Path), winpath.Key(x.Path))
	})
	// A directory with an entry of its own is left to that entry when the one above it is purged.
	spared := map[string]bool{}
	for _, dir := range dirs {
		spared[winpath.Key(dir.Path)] = dir.Keep || dir.Purge
		spared[winpath.Key(dir.Path+asideSuffix)] = true
	}
	for _, dir := range dirs {
		if err := a.removeDir(dir, spared); err != nil {
			return err
		}
	}
	return nil
}

func (a *Applier) removeDir(dir *state.Folder, spared map[string]bool) error {
	// A user's directory here is theirs: it was put back by a removal that was then interrupted.
	if trusted, err := a.Disk.Trusted(dir.Path); err != nil || !trusted && dir.Restricted {
		return err
	}
	if dir.Purge && !dir.Keep {
		found := map[string]bool{}
		for _, key := range dir.Found {
			found[key] = true
		}
		if err := a.Purge(dir.Path, foundDepth, found, spared); err != nil {
			return err
		}
	}
	if dir.Created {
		if err := a.Disk.RemoveIfEmpty(dir.Path); err != nil {
			return err
		}
	}
	exists, err := a.Disk.Exists(dir.Path)
	switch {
	case err != nil:
		return err
	case !exists:
		return a.putBack(dir.Path)
	case dir.Security != "":
		return a.Files.SetSecurity(dir.Path, dir.Security)
	}
	return nil
}

// Purge deletes what a directory holds, except what was found there and the spared directories.
func (a *Applier) Purge(dir string, depth int, found, spared map[string]bool) error {
	entries, err := a.Disk.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		key := winpath.Key(entry.Path)
		switch {
		case spared[key], found[key] && (!entry.IsDir || depth <= 1):
		case !entry.IsDir:
			err = a.Disk.Remove(entry.Path)
		default:
			if err = a.Purge(entry.Path, depth-1, found, spared); err == nil && !found[key] {
				err = a.Disk.RemoveIfEmpty(entry.Path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putBack undoes setAside, if the place is free again.
func (a *Applier) putBack(path string) error {
	if taken, err := a.Disk.Exists(path); taken || err != nil {
		return err
	}
	if aside, err := a.Disk.Exists(path + asideSuffix); !aside {
		return err
	}
	return a.Disk.Rename(path+asideSuffix, path)
}

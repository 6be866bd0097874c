package apply

import (
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
)

// removeFolders disposes of the journal's folders, deepest first.
func (a *Applier) removeFolders() error {
	folders := slices.SortedFunc(slices.Values(a.State.Journal.Folders), func(x, y *state.Folder) int {
		return strings.Compare(winpath.Key(y.Path), winpath.Key(x.Path))
	})
	// A folder with an entry of its own is left to that entry when the one above it is purged.
	spared := map[string]bool{}
	for _, folder := range folders {
		spared[winpath.Key(folder.Path)] = folder.Keep || folder.Purge
		spared[winpath.Key(folder.Path+asideSuffix)] = true
	}
	for _, folder := range folders {
		if err := a.removeFolder(folder, spared); err != nil {
			return err
		}
	}
	return nil
}

func (a *Applier) removeFolder(folder *state.Folder, spared map[string]bool) error {
	// A user's folder here is theirs: it was put back by a removal that was then interrupted.
	if trusted, err := a.Disk.Trusted(folder.Path); err != nil || !trusted && folder.Restricted {
		return err
	}
	if folder.Purge && !folder.Keep {
		found := map[string]bool{}
		for _, key := range folder.Found {
			found[key] = true
		}
		if err := a.Purge(folder.Path, foundDepth, found, spared); err != nil {
			return err
		}
	}
	if folder.Created {
		if err := a.Disk.RemoveIfEmpty(folder.Path); err != nil {
			return err
		}
	}
	exists, err := a.Disk.Exists(folder.Path)
	switch {
	case err != nil:
		return err
	case !exists:
		return a.putBack(folder.Path)
	case folder.Security != "":
		return a.Files.SetSecurity(folder.Path, folder.Security)
	}
	return nil
}

// Purge deletes what a folder holds, except what was found there and the spared folders.
func (a *Applier) Purge(folder string, depth int, found, spared map[string]bool) error {
	entries, err := a.Disk.List(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		key := winpath.Key(entry.Path)
		switch {
		case spared[key], found[key] && (!entry.Folder || depth <= 1):
		case !entry.Folder:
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

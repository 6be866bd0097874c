package simhost

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/winpath"
)

// Descriptors that the simulation knows, beside host.RestrictedSDDL.
const (
	// DefaultSDDL is what a file has unless it, or a directory above it, was given another.
	DefaultSDDL = "O:BAD:(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FR;;;BU)"
	// UserSDDL is that of a directory which an ordinary user made.
	UserSDDL = "O:BUD:(A;OICI;FA;;;BU)"
)

// LocalPath returns where a Windows path is kept, ignoring case as Windows does. It returns ""
// for an unknown drive. Access by this path passes by locks and faults.
func (m *Machine) LocalPath(windowsPath string) string {
	drive, rest, _ := strings.Cut(strings.ReplaceAll(windowsPath, `\`, "/"), ":")
	local := m.config.Drives[strings.ToUpper(drive)]
	if strings.EqualFold(drive, "C") {
		local = m.config.Root
	}
	if local == "" {
		return ""
	}
	return resolve(local, path.Clean("/"+rest))
}

// resolve finds each name's spelling on disk. Most paths are spelled right, so it works from the end.
func resolve(root, rest string) string {
	exact := filepath.Join(root, rest)
	if _, err := os.Lstat(exact); err == nil || rest == "/" {
		return exact
	}
	dir, name := resolve(root, path.Dir(rest)), path.Base(rest)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			name = entry.Name()
		}
	}
	return filepath.Join(dir, name)
}

// pathError names the Windows path in place of the local one.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

type files struct{ *view }

func (f files) OpenFile(path string, flag int) (host.File, error) {
	m := f.m
	opened := &file{view: f.view, path: path, handle: &handle{key: winpath.Key(path), owner: f.p}}
	writes := flag&(os.O_WRONLY|os.O_RDWR) != 0
	local := m.LocalPath(path)
	open := func() (err error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if err := f.alive(); err != nil {
			return err
		}
		if writes && m.held(func(h *handle) bool { return h.image && h.key == opened.key }) {
			return host.ErrLocked
		}
		if opened.local, err = os.OpenFile(local, flag, 0o644); err == nil {
			m.handles[opened.handle] = struct{}{}
		}
		return err
	}
	var err error
	if writes {
		err = f.change("create", path, open)
	} else {
		err = open()
	}
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return opened, nil
}

func (f files) Create(path, sddl string) (host.File, error) {
	created, err := f.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err == nil && sddl != "" {
		f.m.mu.Lock()
		defer f.m.mu.Unlock()
		f.m.security[winpath.Key(path)] = sddl
	}
	return created, err
}

func (f files) Stat(path string) (fs.FileInfo, error) {
	if err := f.alive(); err != nil {
		return nil, err
	}
	info, err := os.Stat(f.m.LocalPath(path))
	return info, pathError("stat", path, err)
}

func (f files) ReadDir(path string) ([]fs.DirEntry, error) {
	if err := f.alive(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(f.m.LocalPath(path))
	return entries, pathError("list", path, err)
}

func (f files) Mkdir(path string) error           { return f.mkdir(path, "") }
func (f files) MkdirRestricted(path string) error { return f.mkdir(path, host.RestrictedSDDL) }

func (f files) mkdir(path, sddl string) error {
	return pathError("mkdir", path, f.update("mkdir", path, func() error {
		if err := os.Mkdir(f.m.LocalPath(path), 0o755); err != nil {
			return err
		}
		delete(f.m.security, winpath.Key(path))
		if sddl != "" {
			f.m.security[winpath.Key(path)] = sddl
		}
		return nil
	}))
}

func (f files) Remove(path string) error {
	m, key := f.m, winpath.Key(path)
	return pathError("remove", path, f.update("remove", path, func() error {
		if m.held(func(h *handle) bool { return h.key == key }) {
			return host.ErrLocked
		}
		if err := os.Remove(m.LocalPath(path)); err != nil {
			return err
		}
		delete(m.security, key)
		delete(m.unsynced, key)
		return nil
	}))
}

func (f files) Rename(from, to string) error {
	m, fromKey, toKey := f.m, winpath.Key(from), winpath.Key(to)
	return pathError("rename", to, f.update("rename", to, func() error {
		// A running program may be renamed; an open file, or a directory that holds either, may not.
		// A lock is on a file, so the name of one that antivirus has taken away is free.
		_, targetErr := os.Lstat(m.LocalPath(to))
		if m.held(func(h *handle) bool {
			return h.key == toKey && targetErr == nil || winpath.Within(h.key, fromKey) && (h.key != fromKey || !h.image)
		}) {
			return host.ErrLocked
		}
		if err := os.Rename(m.LocalPath(from), m.LocalPath(to)); err != nil {
			return err
		}
		for h := range m.handles {
			if h.key == fromKey {
				h.key = toKey
			}
		}
		move(m.security, fromKey, toKey)
		move(m.unsynced, fromKey, toKey)
		return nil
	}))
}

func move[V string | int64](table map[string]V, from, to string) {
	delete(table, to)
	for key, value := range maps.Clone(table) {
		if key == from || strings.HasPrefix(key, from+`\`) {
			delete(table, key)
			table[to+key[len(from):]] = value
		}
	}
}

func (f files) Security(path string) (string, error) {
	if _, err := f.Stat(path); err != nil {
		return "", err
	}
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	for key := winpath.Key(path); !winpath.IsDrive(key); key = winpath.Dir(key) {
		if sddl, ok := f.m.security[key]; ok {
			return sddl, nil
		}
	}
	return DefaultSDDL, nil
}

func (f files) SetSecurity(path, sddl string) error {
	if _, err := f.Stat(path); err != nil {
		return err
	}
	return f.update("secure", path, func() error {
		f.m.security[winpath.Key(path)] = sddl
		return nil
	})
}

func (f files) Trusted(path string) (bool, error) {
	sddl, err := f.Security(path)
	return strings.HasPrefix(sddl, "O:BA") || strings.HasPrefix(sddl, "O:SY"), err
}

func (f files) FreeBytes(path string) (uint64, error) {
	_, err := f.Stat(path)
	if settings := f.m.Settings(); err == nil && !settings.DiskFull {
		return settings.FreeBytes, nil
	}
	return 0, err
}

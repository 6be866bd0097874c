package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	fullPath = regexp.MustCompile(`^[A-Za-z]:[\\/]`)
	// Windows opens a device for these names in any directory, and with any extension.
	deviceName = regexp.MustCompile(`(?i)^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\..*)?$`)
	// A short name, such as PROGRA~3, is another spelling of some other path.
	shortName = regexp.MustCompile(`^[^.]{1,6}~[0-9]{1,6}(\.[^.]{0,3})?$`)
	variable  = regexp.MustCompile(`%[A-Za-z_][A-Za-z0-9_()]*%`)
)

// cleanPath has single backslashes and an upper-case drive, however the path was typed.
func cleanPath(path string) string {
	path = strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '\\' || r == '/' }), `\`)
	if drive, rest, found := strings.Cut(path, ":"); found {
		return strings.ToUpper(drive) + ":" + rest
	}
	return path
}

// within reports whether a clean path or registry key is dir, or lies below it.
func within(path, dir string) bool {
	return strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(dir)+`\`)
}

// checkPath refuses all but the one plain way to name a file on a local drive.
func checkPath(path string) error {
	switch {
	case strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("the path %q has a control character: in YAML, put a path in single quotes", path)
	case !fullPath.MatchString(path):
		return fmt.Errorf(`the path %s is not a full path with a drive letter, such as C:\ProgramData\Contoso\app.json`, path)
	case strings.HasSuffix(path, `\`) || strings.HasSuffix(path, "/"):
		return fmt.Errorf("the path %s names a directory, not a file", path)
	}
	for name := range strings.SplitSeq(cleanPath(path)[len(`C:\`):], `\`) {
		if fault := nameFault(name); fault != "" {
			return fmt.Errorf("the path %s has the name %q, which %s", path, name, fault)
		}
	}
	return nil
}

func nameFault(name string) string {
	switch {
	case name == "." || name == "..":
		return "is relative"
	case strings.ContainsAny(name, `<>:"|?*`) || name != strings.TrimRight(name, ". "):
		return "Windows does not allow"
	case deviceName.MatchString(name):
		return "is a device"
	case shortName.MatchString(name):
		return "is a short name: write it in full"
	case variable.MatchString(name):
		return "has a variable that nothing expands"
	case strings.HasSuffix(strings.ToLower(name), ".casement-new"):
		return "is Casement's own"
	}
	return ""
}

// ownPaths are the files and directories that are Casement's in any cluster.
func ownPaths(dataRoot string) []string {
	dirs := layoutFor(dataRoot)
	return []string{
		home, kubeletHome, logDir, dirs.bin, dirs.kubelet, dirs.containerd, layoutFor("").containerd,
		`C:\Windows\casement-agent.lock`, `C:\ProgramData\ssh\administrators_authorized_keys`,
		// Junctions that Windows has to C:\ProgramData.
		`C:\Users\All Users`, `C:\Documents and Settings`, `C:\ProgramData\Application Data`,
	}
}

// ownPaths are those that depend on the cluster and its network.
func (r *Revision) ownPaths() (paths []string) {
	files := r.Files
	if r.Overlay != nil {
		files = slices.Concat(files, r.Overlay.Templates)
	}
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	for _, c := range r.Components {
		for _, name := range c.Files {
			paths = append(paths, c.Folder+`\`+name)
		}
	}
	for _, f := range r.Folders {
		if f.Purge {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func checkNotOwn(path string, own []string) error {
	for _, reserved := range own {
		if within(path, reserved) || within(reserved, path) {
			return fmt.Errorf("the path %s cannot be used: %s is Casement's own, or leads to what is", path, reserved)
		}
	}
	return nil
}

func checkApart(path string, others []string) error {
	for _, other := range others {
		switch {
		case strings.EqualFold(path, other):
			return fmt.Errorf("the path %s is listed twice", path)
		case within(path, other) || within(other, path):
			return fmt.Errorf("%s and %s cannot both be files", other, path)
		}
	}
	return nil
}

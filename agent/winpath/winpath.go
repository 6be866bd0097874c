// Package winpath handles absolute Windows paths on any operating system.
package winpath

import (
	"fmt"
	"strings"
)

// Clean uses single backslashes and drops a trailing one, except after a drive.
func Clean(path string) string {
	if len(path) > 3 && path[0] != '\\' && path[len(path)-1] != '\\' && !strings.Contains(path, "/") && !strings.Contains(path, `\\`) {
		return path
	}
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '\\' || r == '/' })
	if len(parts) == 1 && strings.HasSuffix(parts[0], ":") {
		return parts[0] + `\`
	}
	return strings.Join(parts, `\`)
}

// Join joins and cleans.
func Join(parts ...string) string { return Clean(strings.Join(parts, `\`)) }

// Dir returns the directory that holds path. A drive is its own directory.
func Dir(path string) string {
	path = Clean(path)
	return Clean(path[:strings.LastIndex(path, `\`)+1])
}

// Base returns the last name in path.
func Base(path string) string {
	path = Clean(path)
	return path[strings.LastIndex(path, `\`)+1:]
}

// Key is equal for two spellings of one path.
func Key(path string) string { return strings.ToLower(Clean(path)) }

// Equal reports whether two paths are the same to Windows.
func Equal(a, b string) bool { return strings.EqualFold(Clean(a), Clean(b)) }

// IsDrive reports whether path is the top of a drive.
func IsDrive(path string) bool { return Dir(path) == Clean(path) }

// Within reports whether path is directory or lies below it.
func Within(path, dir string) bool {
	return strings.HasPrefix(Key(path)+`\`, strings.TrimSuffix(Key(dir), `\`)+`\`)
}

// Check refuses what is not a plain absolute path on a lettered drive.
func Check(path string) error {
	if len(path) < 3 || path[0]|0x20 < 'a' || path[0]|0x20 > 'z' || path[1] != ':' || path[2] != '\\' && path[2] != '/' {
		return fmt.Errorf("%q is not an absolute Windows path", path)
	}
	for name := range strings.SplitSeq(Clean(path)[3:], `\`) {
		reserved := strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) })
		if reserved || strings.HasSuffix(name, ".") || strings.HasSuffix(name, " ") {
			return fmt.Errorf("%q holds the name %q, which Windows does not allow", path, name)
		}
	}
	return nil
}

package plan

import (
	"strconv"
	"strings"
)

// PauseImage is the image that the revision's containerd makes sandboxes from, or empty for a nil revision.
// It is read back from the config, since a stored revision keeps the default of the release that made it.
func (r *Revision) PauseImage() string {
	if r == nil {
		return ""
	}
	for _, file := range r.Files {
		if file.Path != containerdConfigPath {
			continue
		}
		for line := range strings.Lines(file.Content) {
			if key, value, _ := strings.Cut(strings.TrimSpace(line), " = "); key == "sandbox" || key == "sandbox_image" {
				image, _ := strconv.Unquote(value) // tomlString uses only escapes that Go has too.
				return image
			}
		}
	}
	return ""
}

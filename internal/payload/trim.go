package payload

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// trim drops what a crash left behind, then the entries used longest ago until the cache fits. It spares one entry.
// Whatever it cannot read or remove is tried again after the next download.
func (c *Cache) trim(spare string) {
	type entry struct {
		path string
		used time.Time
		size int64
	}
	var entries []entry
	var total int64
	listing, _ := os.ReadDir(c.dir)
	for _, item := range listing {
		path := filepath.Join(c.dir, item.Name())
		info, err := item.Info()
		switch {
		case err != nil:
		// A younger one may belong to a process that shares the directory.
		case strings.HasPrefix(item.Name(), temporaryPrefix) && time.Since(info.ModTime()) > 2*MaxDownloadTime:
			_ = os.RemoveAll(path)
		case strings.HasPrefix(item.Name(), entryPrefix):
			size := dirSize(path)
			entries, total = append(entries, entry{path, info.ModTime(), size}), total+size
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if total > c.maxBytes && e.path != spare && os.RemoveAll(e.path) == nil {
			c.checked.Delete(e.path)
			total -= e.size
		}
	}
}

func dirSize(dir string) (size int64) {
	listing, _ := os.ReadDir(dir)
	for _, item := range listing {
		if info, err := item.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

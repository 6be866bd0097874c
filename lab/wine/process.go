package wine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Boots counts how often the host has started.
func (h *Host) Boots() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.boots
}

// ProcessID returns this machine's ID for a process of the host, or 0. Linux keeps only 15 characters of a binary's name.
func (h *Host) ProcessID(binary string) int {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if name, _ := os.ReadFile(dir + "/comm"); string(name) != binary+"\n" {
			continue
		}
		if env, _ := os.ReadFile(dir + "/environ"); slices.Contains(strings.Split(string(env), "\x00"), "WINEPREFIX="+h.config.Dir) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			return pid
		}
	}
	return 0
}

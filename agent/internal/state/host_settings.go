package state

import "time"

// Originals holds a copy of each file that a pool's file has replaced.
const Originals = Home + `\originals`

// HostFile is a pool's file that the agent has written, or was about to.
type HostFile struct {
	Path string `json:"path"`
	Live bool   `json:"live,omitempty"`
	// Original is the copy of the file that was there before, if any, and OriginalSecurity is that file's SDDL.
	Original         string `json:"original,omitempty"`
	OriginalSecurity string `json:"originalSecurity,omitempty"`
	// Written is zero until a write has ended.
	Written Written `json:"written,omitzero"`
}

// Written is a file as it was just after the agent wrote it.
type Written struct {
	SHA256   string    `json:"sha256"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// Security is set for a secret file alone.
	Security string `json:"security,omitempty"`
}

// RegistryValue is a pool's value that the agent has set, or was about to. Key is below HKEY_LOCAL_MACHINE.
type RegistryValue struct {
	Key  string `json:"key"`
	Name string `json:"name"`
	Live bool   `json:"live,omitempty"`
	// Original is nil if there was no such value.
	Original *RegistryData `json:"original,omitempty"`
}

// RegistryData is a value's type and bytes, as Windows stores them.
type RegistryData struct {
	Type uint32 `json:"type"`
	Data []byte `json:"data"`
}

package host

// Registry is HKEY_LOCAL_MACHINE, in the 64-bit view. Keys and names ignore case.
type Registry interface {
	// Value returns fs.ErrNotExist if there is no such key or value. The key's default value has the name "".
	Value(key, name string) (RegistryData, error)
	// SetValue makes the key, and those above it, if need be.
	SetValue(key, name string, value RegistryData) error
	// DeleteValue succeeds if there is no such key or value.
	DeleteValue(key, name string) error
	HasKey(key string) (bool, error)
	// DeleteKeyIfEmpty reports whether the key is gone. It leaves one that has a value or a subkey.
	DeleteKeyIfEmpty(key string) (gone bool, err error)
}

// RegistryData is a value's type, such as 1 for REG_SZ, and its bytes.
type RegistryData struct {
	Type uint32
	Data []byte
}

package simhost

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
)

// RegistryKeys maps each key below HKEY_LOCAL_MACHINE to its values. Keys and names are in lower case.
type RegistryKeys map[string]map[string]host.RegistryData

// Registry returns a copy of the keys that Host.Registry has. Services and variables are kept apart from them.
func (m *Machine) Registry() RegistryKeys {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := RegistryKeys{}
	for key, values := range m.registry {
		keys[key] = maps.Clone(values)
	}
	return keys
}

type registry struct{ *view }

func (r registry) Value(key, name string) (host.RegistryData, error) {
	if err := r.alive(); err != nil {
		return host.RegistryData{}, err
	}
	value, found := r.m.Registry()[strings.ToLower(key)][strings.ToLower(name)]
	if !found {
		return value, fs.ErrNotExist
	}
	return value, nil
}

func (r registry) SetValue(key, name string, value host.RegistryData) error {
	return r.update("registry-set", key+" "+name, func() error {
		var path string
		for part := range strings.SplitSeq(strings.ToLower(key), `\`) {
			if path = strings.TrimPrefix(path+`\`+part, `\`); r.m.registry[path] == nil {
				r.m.registry[path] = map[string]host.RegistryData{}
			}
		}
		r.m.registry[path][strings.ToLower(name)] = host.RegistryData{Type: value.Type, Data: slices.Clone(value.Data)}
		return nil
	})
}

func (r registry) DeleteValue(key, name string) error {
	return r.update("registry-delete", key+" "+name, func() error {
		delete(r.m.registry[strings.ToLower(key)], strings.ToLower(name))
		return nil
	})
}

func (r registry) HasKey(key string) (bool, error) {
	return r.m.Registry()[strings.ToLower(key)] != nil, r.alive()
}

func (r registry) DeleteKeyIfEmpty(key string) (bool, error) {
	path := strings.ToLower(key)
	for other, values := range r.m.Registry() {
		if other == path && len(values) > 0 || strings.HasPrefix(other, path+`\`) {
			return false, r.alive()
		}
	}
	err := r.update("registry-delete", key, func() error { delete(r.m.registry, path); return nil })
	return err == nil, err
}

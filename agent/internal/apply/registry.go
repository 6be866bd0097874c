package apply

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func valueName(key, name string) string { return `HKLM\` + key + " " + cmp.Or(name, "(Default)") }

func isValue(v *casementv1.RegistryValue, key, name string) bool {
	return strings.EqualFold(v.GetKey(), key) && strings.EqualFold(v.GetName(), name)
}

func valueMatches(want *casementv1.RegistryValue, is *state.RegistryData) bool {
	return is != nil && is.Type == want.GetType() && bytes.Equal(is.Data, want.GetData())
}

// readValue returns nil if there is no such value.
func (a *Applier) readValue(key, name string) (*state.RegistryData, error) {
	value, err := a.Registry.Value(key, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return new(state.RegistryData(value)), nil
}

func (a *Applier) ensureValue(value *casementv1.RegistryValue, part Part) error {
	key, name, journal := value.GetKey(), value.GetName(), &a.State.Journal
	current, err := a.readValue(key, name)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(journal.RegistryValues, func(e *state.RegistryValue) bool { return isValue(value, e.Key, e.Name) })
	if i < 0 {
		i = len(journal.RegistryValues)
		journal.RegistryValues = append(journal.RegistryValues, &state.RegistryValue{Key: key, Name: name, Original: current})
	}
	if part == LivePart {
		journal.RegistryValues[i].Live = true // It stays so, as a file does.
	}
	if valueMatches(value, current) {
		return nil
	}
	if err := errors.Join(a.claimKeys(key), a.Save()); err != nil {
		return err
	}
	if err := a.Registry.SetValue(key, name, host.RegistryData{Type: value.GetType(), Data: value.GetData()}); err != nil {
		return err
	}
	a.Changed("set %s", valueName(key, name))
	return nil
}

// claimKeys journals those that setting a value will make.
func (a *Applier) claimKeys(key string) error {
	journal, names := &a.State.Journal, strings.Split(key, `\`)
	for n := range names {
		path := strings.Join(names[:n+1], `\`)
		exists, err := a.Registry.HasKey(path)
		if err != nil {
			return err
		}
		if !exists && !local.HasName(journal.RegistryKeys, path) {
			journal.RegistryKeys = append(journal.RegistryKeys, path)
		}
	}
	return nil
}

func (a *Applier) releaseValue(entry *state.RegistryValue) error {
	var err error
	change := "deleted %s"
	if entry.Original == nil {
		err = a.Registry.DeleteValue(entry.Key, entry.Name)
	} else {
		change = "put the earlier %s back"
		err = a.Registry.SetValue(entry.Key, entry.Name, host.RegistryData(*entry.Original))
	}
	if err != nil {
		return err
	}
	journal := &a.State.Journal
	journal.RegistryValues = slices.DeleteFunc(journal.RegistryValues, func(e *state.RegistryValue) bool { return e == entry })
	a.Changed(change, valueName(entry.Key, entry.Name))
	return nil
}

// dropKeys deletes the agent's keys that hold nothing any more, deepest first. One that somebody else has filled stays.
func (a *Applier) dropKeys() error {
	journal := &a.State.Journal
	for _, key := range slices.SortedFunc(slices.Values(journal.RegistryKeys), func(x, y string) int { return len(y) - len(x) }) {
		if slices.ContainsFunc(journal.RegistryValues, func(e *state.RegistryValue) bool {
			return strings.HasPrefix(strings.ToLower(e.Key)+`\`, strings.ToLower(key)+`\`)
		}) {
			continue
		}
		gone, err := a.Registry.DeleteKeyIfEmpty(key)
		if err != nil {
			return settingError(`deleting HKLM\`+key, err)
		}
		if gone {
			journal.RegistryKeys = local.Without(journal.RegistryKeys, key)
		}
	}
	return nil
}

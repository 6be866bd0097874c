package winhost

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/windows/registry"
)

// environmentKey has a value for each machine-wide variable.
const environmentKey = `SYSTEM\CurrentControlSet\Control\Session Manager\Environment`

func (system) SetVariable(name, value string) error {
	return editEnvironment(name, func(key registry.Key) error { return key.SetStringValue(name, value) })
}

func (system) UnsetVariable(name string) (bool, error) {
	wasSet := false
	err := editEnvironment(name, func(key registry.Key) error {
		err := key.DeleteValue(name)
		wasSet = err == nil
		return except(err, fs.ErrNotExist)
	})
	return wasSet, err
}

func editEnvironment(name string, edit func(registry.Key) error) error {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, environmentKey, registry.SET_VALUE)
	if err == nil {
		err = errors.Join(edit(key), key.Close())
	}
	if err != nil {
		return explain(fmt.Errorf("changing the machine's variable %s: %w", name, err))
	}
	return nil
}

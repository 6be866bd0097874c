package winhost

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/casement-project/casement/agent/host"
)

// backupRestore is REG_OPTION_BACKUP_RESTORE. It opens a key by privilege, as a restore from backup does, so that one
// which only TrustedInstaller may change, such as that of the gMSA plug-ins, keeps its owner and access list.
const backupRestore = 4

const changeKey = registry.READ | registry.WRITE | windows.DELETE

// Package registry has neither that option nor a way to set a value's bytes.
var (
	regCreateKeyEx = windows.NewLazySystemDLL("advapi32.dll").NewProc("RegCreateKeyExW")
	regSetValueEx  = windows.NewLazySystemDLL("advapi32.dll").NewProc("RegSetValueExW")
	ntDeleteKey    = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtDeleteKey")
)

type machineRegistry struct{}

// withKey returns fs.ErrNotExist for a missing key.
func withKey(path string, access uint32, use func(registry.Key) error) error {
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	var handle windows.Handle
	err = windows.RegOpenKeyEx(windows.HKEY_LOCAL_MACHINE, wide, 0, access, &handle)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		err = windows.RegOpenKeyEx(windows.HKEY_LOCAL_MACHINE, wide, backupRestore, access, &handle)
	}
	if err != nil {
		return explain(err)
	}
	key := registry.Key(handle)
	defer key.Close()
	return explain(use(key))
}

func (machineRegistry) Value(path, name string) (value host.RegistryData, err error) {
	err = withKey(path, registry.QUERY_VALUE, func(key registry.Key) error {
		for buffer := make([]byte, 256); ; {
			size, kind, err := key.GetValue(name, buffer)
			if errors.Is(err, registry.ErrShortBuffer) {
				buffer = make([]byte, size)
				continue
			}
			if err == nil {
				value = host.RegistryData{Type: kind, Data: buffer[:size]}
			}
			return err
		}
	})
	return value, err
}

func (r machineRegistry) SetValue(path, name string, value host.RegistryData) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}
	if err := r.makeKey(path); err != nil {
		return err
	}
	return withKey(path, registry.SET_VALUE, func(key registry.Key) error {
		code, _, _ := regSetValueEx.Call(uintptr(key), uintptr(unsafe.Pointer(wide)), 0, uintptr(value.Type),
			uintptr(unsafe.Pointer(unsafe.SliceData(value.Data))), uintptr(len(value.Data)))
		return errnoOf(code)
	})
}

// makeKey makes one key at a time, since the privilege covers only the last of a path.
func (r machineRegistry) makeKey(path string) error {
	if exists, err := r.HasKey(path); exists || err != nil {
		return err
	}
	if i := strings.LastIndex(path, `\`); i > 0 {
		if err := r.makeKey(path[:i]); err != nil {
			return err
		}
	}
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	var key registry.Key
	code, _, _ := regCreateKeyEx.Call(uintptr(registry.LOCAL_MACHINE), uintptr(unsafe.Pointer(wide)), 0, 0, backupRestore,
		changeKey, 0, uintptr(unsafe.Pointer(&key)), 0)
	if err := errnoOf(code); err != nil {
		return explain(fmt.Errorf(`making HKLM\%s: %w`, path, err))
	}
	return key.Close()
}

func (machineRegistry) DeleteValue(path, name string) error {
	return except(withKey(path, registry.SET_VALUE, func(key registry.Key) error { return key.DeleteValue(name) }), fs.ErrNotExist)
}

func (machineRegistry) HasKey(path string) (bool, error) {
	err := withKey(path, registry.QUERY_VALUE, func(registry.Key) error { return nil })
	return err == nil, except(err, fs.ErrNotExist)
}

func (machineRegistry) DeleteKeyIfEmpty(path string) (gone bool, err error) {
	err = withKey(path, changeKey, func(key registry.Key) error {
		info, err := key.Stat()
		if err != nil || info.SubKeyCount+info.ValueCount > 0 {
			return err
		}
		// RegDeleteKey would open the key again, without the privilege.
		if status, _, _ := ntDeleteKey.Call(uintptr(key)); status != 0 {
			return windows.NTStatus(status).Errno()
		}
		gone = true
		return nil
	})
	return gone || errors.Is(err, fs.ErrNotExist), except(err, fs.ErrNotExist)
}

func errnoOf(code uintptr) error {
	if uint32(code) == 0 {
		return nil
	}
	return windows.Errno(uint32(code))
}

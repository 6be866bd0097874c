package winhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/casement-project/casement/agent/host"
)

// Keys under HKEY_LOCAL_MACHINE. The UUID and the boot ID come from where the kubelet reads them.
const (
	versionKey  = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	hardwareKey = `SYSTEM\HardwareConfig`
	bootKey     = `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	servicesKey = `SYSTEM\CurrentControlSet\Services`
	updateKey   = `SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired`
	servicedKey = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending`
)

// rebootDelay, in seconds, lets the result be fetched before the machine goes down.
const rebootDelay = 2

type system struct{}

func (system) Now() time.Time { return time.Now() }

func (system) Info() (host.Info, error) {
	uuid, uuidErr := readValue(hardwareKey, "LastConfig", registry.Key.GetStringValue)
	boot, bootErr := readValue(bootKey, "BootId", registry.Key.GetIntegerValue)
	patch, _ := readValue(versionKey, "UBR", registry.Key.GetIntegerValue)
	hostname, nameErr := computerName(windows.ComputerNamePhysicalDnsHostname)
	suffix, _ := computerName(windows.ComputerNamePhysicalDnsDomain)
	info := host.Info{
		Hostname: hostname, DNSSuffix: suffix,
		SMBIOSUUID: strings.ToLower(strings.Trim(uuid, "{}")), BootID: strconv.FormatUint(boot, 10),
		Build: windows.RtlGetVersion().BuildNumber, Patch: uint32(patch), Architecture: architecture(),
		Administrator: administrator(), RebootPending: keyExists(updateKey) || keyExists(servicedKey),
		BootedAt: time.Now().Add(-windows.DurationSinceBoot()),
	}
	// A host whose network is not up yet has no addresses, and must still start its services.
	describeNetwork(&info)
	return info, errors.Join(uuidErr, bootErr, nameErr)
}

func readValue[T string | uint64](path, name string, get func(registry.Key, string) (T, uint32, error)) (value T, err error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err == nil {
		defer key.Close()
		value, _, err = get(key, name)
	}
	if err != nil {
		err = explain(fmt.Errorf(`reading %s of HKLM\%s: %w`, name, path, err))
	}
	return value, err
}

func keyExists(path string) bool {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err == nil {
		_ = key.Close()
	}
	return err == nil
}

func computerName(format uint32) (string, error) {
	var name [256]uint16
	size := uint32(len(name))
	err := windows.GetComputerNameEx(format, &name[0], &size)
	return windows.UTF16ToString(name[:]), explain(err)
}

// architecture is the machine's: an ARM host emulates this binary.
func architecture() string {
	const arm64 = 0xaa64
	var process, machine uint16
	if windows.IsWow64Process2(windows.CurrentProcess(), &process, &machine) == nil && machine == arm64 {
		return "arm64"
	}
	return runtime.GOARCH
}

// administrator is false for a member of the group whose token is not elevated.
func administrator() bool {
	group, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return false
	}
	member, err := windows.Token(0).IsMember(group)
	return err == nil && member
}

// TryLock holds a file open alone. Unlike a named mutex, an ordinary user cannot make it first.
func (system) TryLock() (func(), error) {
	dir, err := windows.GetSystemWindowsDirectory()
	if err != nil {
		return nil, explain(err)
	}
	var handle windows.Handle
	err = withPath("lock", filepath.Join(dir, "casement-agent.lock"), func(wide *uint16) (err error) {
		handle, err = windows.CreateFile(wide, windows.GENERIC_WRITE|windows.DELETE, 0, nil, windows.OPEN_ALWAYS,
			windows.FILE_ATTRIBUTE_TEMPORARY|windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return func() { closeHandle(handle) }, nil
}

func (system) EnableFeature(ctx context.Context, name string) (bool, error) {
	command := host.Command{Args: []string{"dism.exe", "/Online", "/Enable-Feature", "/FeatureName:" + name, "/All", "/NoRestart", "/Quiet"}}
	code, err := runTool(ctx, command, int(windows.ERROR_SUCCESS_REBOOT_REQUIRED))
	if err != nil {
		return false, fmt.Errorf(`%w; C:\Windows\Logs\DISM\dism.log says why`, err)
	}
	return code != 0, nil
}

func (system) Reboot() error {
	const why = windows.SHTDN_REASON_MAJOR_APPLICATION | windows.SHTDN_REASON_MINOR_MAINTENANCE | windows.SHTDN_REASON_FLAG_PLANNED
	err := windows.InitiateSystemShutdownEx(nil, windows.StringToUTF16Ptr("Casement is rebooting this node."), rebootDelay, true, true, why)
	if err = except(err, windows.ERROR_SHUTDOWN_IN_PROGRESS, windows.ERROR_SHUTDOWN_IS_SCHEDULED); err != nil {
		return explain(fmt.Errorf("rebooting: %w", err))
	}
	return nil
}

func (system) Reach(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return explain(err)
	}
	return conn.Close()
}

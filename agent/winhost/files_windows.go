package winhost

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/winpath"
)

const trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"

type files struct{}

type file struct{ *os.File }

func (f file) Write(b []byte) (int, error) {
	n, err := f.File.Write(b)
	return n, explain(err)
}

func (f file) WriteAt(b []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(b, offset)
	return n, explain(err)
}

func (f file) Sync() error { return explain(f.File.Sync()) }

func (files) OpenFile(path string, flag int) (host.File, error) {
	opened, err := os.OpenFile(path, flag, 0o644)
	if err != nil {
		return nil, explain(err)
	}
	return file{opened}, nil
}

func (files) Create(path, sddl string) (created host.File, err error) {
	attributes := &windows.SecurityAttributes{}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	if sddl != "" {
		if attributes.SecurityDescriptor, err = windows.SecurityDescriptorFromString(sddl); err != nil {
			return nil, err
		}
	}
	err = withPath("create", path, func(wide *uint16) error {
		handle, err := windows.CreateFile(wide, windows.GENERIC_WRITE, 0, attributes, windows.CREATE_NEW,
			windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
		if err == nil {
			created = file{os.NewFile(uintptr(handle), path)}
		}
		return err
	})
	return created, err
}

func (files) Stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	return info, explain(err)
}

func (files) ReadDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	return entries, explain(err)
}

func (files) Mkdir(path string) error  { return explain(os.Mkdir(path, 0o755)) }
func (files) Remove(path string) error { return explain(os.Remove(path)) }

// withPath makes a Win32 call on a path of any length.
func withPath(op, path string, call func(*uint16) error) error {
	wide, err := widePath(path)
	if err == nil {
		err = call(wide)
	}
	if err != nil {
		return explain(&fs.PathError{Op: op, Path: path, Err: err})
	}
	return nil
}

func widePath(path string) (*uint16, error) {
	return windows.UTF16PtrFromString(`\\?\` + winpath.Clean(path))
}

func (files) MkdirRestricted(path string) error {
	descriptor, err := windows.SecurityDescriptorFromString(host.RestrictedSDDL)
	if err != nil {
		return err
	}
	attributes := &windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return withPath("mkdir", path, func(wide *uint16) error { return windows.CreateDirectory(wide, attributes) })
}

func (files) Rename(from, to string) error {
	source, err := widePath(from)
	if err != nil {
		return err
	}
	return withPath("rename to", to, func(target *uint16) error {
		return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	})
}

// descriptorOf reads a link's own descriptor, not its target's.
func descriptorOf(path string) (descriptor *windows.SECURITY_DESCRIPTOR, err error) {
	err = withPath("read the access list of", path, func(wide *uint16) error {
		handle, err := windows.CreateFile(wide, windows.READ_CONTROL, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
			nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
		if err != nil {
			return err
		}
		defer closeHandle(handle)
		descriptor, err = windows.GetSecurityInfo(handle, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
		return err
	})
	return descriptor, err
}

func (files) Security(path string) (string, error) {
	descriptor, err := descriptorOf(path)
	if err != nil {
		return "", err
	}
	return descriptor.String(), nil
}

func (files) SetSecurity(path, sddl string) error {
	descriptor, err := windows.SecurityDescriptorFromString(sddl)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	var inheritance windows.SECURITY_INFORMATION = windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		inheritance = windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return withPath("set the access list of", path, func(*uint16) error {
		return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT,
			windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION|inheritance, owner, nil, list, nil)
	})
}

func (files) Trusted(path string) (bool, error) {
	descriptor, err := descriptorOf(path)
	if err != nil {
		return false, err
	}
	owner, _, err := descriptor.Owner()
	if err != nil || owner == nil {
		return false, err
	}
	if owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) || owner.IsWellKnown(windows.WinLocalSystemSid) || owner.String() == trustedInstaller {
		return true, nil
	}
	self, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && owner.Equals(self.User.Sid), err
}

func (files) FreeBytes(path string) (free uint64, err error) {
	err = withPath("measure", path, func(wide *uint16) error { return windows.GetDiskFreeSpaceEx(wide, &free, nil, nil) })
	return free, err
}

package lab

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/lab/sshd"
)

// On an External network each host comes with the file that a
// network DaemonSet would write. A Node is not Ready without it.
const (
	cniConfigPath = `C:\etc\cni\net.d\10-lab.conf`
	cniConfig     = `{"cniVersion": "1.0.0", "name": "lab", "type": "lab"}`
)

// furnish puts on a new host what its administrator would have.
func (h *Host) furnish(options HostOptions) error {
	var errs []error
	for _, account := range append(options.SSH.Accounts, sshd.Administrator) {
		errs = append(errs, os.MkdirAll(h.Path(account.Profile), 0o755))
	}
	if options.CloneOf == nil {
		errs = append(errs, h.NewHostKeys(sshd.Ed25519, sshd.ECDSA), h.Authorize(h.lab.Key.Public))
	}
	if options.CloneOf == nil && h.lab.Network() == External {
		errs = append(errs, h.WriteFile(cniConfigPath, []byte(cniConfig)))
	}
	return errors.Join(errs...)
}

// Path returns where a file on the host's C:\ is on this machine, ignoring case as Windows does.
func (h *Host) Path(windowsPath string) string {
	if h.Sim != nil {
		return h.Sim.LocalPath(windowsPath)
	}
	path := h.Root
	for name := range strings.SplitSeq(windowsPath[len(`C:\`):], `\`) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), name) {
				name = entry.Name()
			}
		}
		path = filepath.Join(path, name)
	}
	return path
}

// ReadFile reads a file on the host, whatever locks it has.
func (h *Host) ReadFile(windowsPath string) ([]byte, error) { return os.ReadFile(h.Path(windowsPath)) }

// WriteFile replaces a file on the host in one step, whatever locks it has, and creates its directories.
func (h *Host) WriteFile(windowsPath string, data []byte) error {
	path := h.Path(windowsPath)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".lab", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".lab", path)
}

// Tree maps the Windows path of everything on C:\, but for C:\Windows, to its
// SHA-256 or to "directory".
func (h *Host) Tree() (map[string]string, error) {
	tree := map[string]string{}
	err := h.walk(func(windowsPath string, entry fs.DirEntry) {
		if entry.IsDir() {
			tree[windowsPath] = "folder"
		} else if data, err := h.ReadFile(windowsPath); err == nil {
			tree[windowsPath] = fmt.Sprintf("%x", sha256.Sum256(data))
		}
	})
	return tree, err
}

// Find returns the Windows paths of the files outside C:\Windows whose names end in suffix.
func (h *Host) Find(suffix string) (paths []string, err error) {
	err = h.walk(func(windowsPath string, entry fs.DirEntry) {
		if !entry.IsDir() && strings.HasSuffix(windowsPath, suffix) {
			paths = append(paths, windowsPath)
		}
	})
	return paths, err
}

func (h *Host) walk(visit func(windowsPath string, entry fs.DirEntry)) error {
	return fs.WalkDir(os.DirFS(h.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." || errors.Is(err, fs.ErrNotExist): // the host is running
			return nil
		case strings.EqualFold(name, "windows"):
			return fs.SkipDir
		case err == nil:
			visit(`C:\`+strings.ReplaceAll(name, "/", `\`), entry)
		}
		return err
	})
}

// Authorize makes these the only keys that log in.
func (h *Host) Authorize(keys ...ssh.PublicKey) error {
	var text []byte
	for _, key := range keys {
		text = append(text, ssh.MarshalAuthorizedKey(key)...)
	}
	return h.WriteFile(sshd.AuthorizedKeys, text)
}

// NewHostKeys adds or replaces the SSH host keys of these types.
func (h *Host) NewHostKeys(types ...sshd.KeyType) error {
	for _, t := range types {
		private, _, err := sshd.NewKey(t)
		if err := errors.Join(err, h.WriteFile(t.HostKeyPath(), private)); err != nil {
			return err
		}
	}
	return nil
}

// HostKey returns the public half of one of the host's SSH keys.
func (h *Host) HostKey(t sshd.KeyType) (ssh.PublicKey, error) {
	private, err := h.ReadFile(t.HostKeyPath())
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(private)
	if err != nil {
		return nil, err
	}
	return key.PublicKey(), nil
}

// DialSSH logs in to the host as Administrator, with the lab's key.
func (h *Host) DialSSH() (*ssh.Client, error) {
	key, keyErr := ssh.ParsePrivateKey(h.lab.Key.Private)
	hostKey, hostKeyErr := h.HostKey(sshd.Ed25519)
	if err := errors.Join(keyErr, hostKeyErr); err != nil {
		return nil, err
	}
	return ssh.Dial("tcp", fmt.Sprintf("%s:%d", h.Address, SSHPort), &ssh.ClientConfig{
		User: sshd.Administrator.Name, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.FixedHostKey(hostKey), HostKeyAlgorithms: []string{hostKey.Type()},
	})
}

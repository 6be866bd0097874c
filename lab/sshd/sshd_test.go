package sshd_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/lab/sshd"
)

// directory is a Machine whose binaries print their command line and exit 7.
type dir string

func (f dir) local(path string) string {
	return filepath.Join(string(f), strings.ReplaceAll(path[2:], `\`, "/"))
}
func (f dir) OpenFile(path string, flag int) (sshd.File, error) {
	return os.OpenFile(f.local(path), flag, 0o644)
}
func (f dir) Stat(path string) (fs.FileInfo, error)      { return os.Stat(f.local(path)) }
func (f dir) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(f.local(path)) }
func (f dir) Mkdir(path string) error                    { return os.Mkdir(f.local(path), 0o755) }
func (f dir) Remove(path string) error                   { return os.Remove(f.local(path)) }
func (f dir) Rename(from, to string) error               { return os.Rename(f.local(from), f.local(to)) }
func (f dir) Run(_ context.Context, p sshd.Process) (int, error) {
	fmt.Fprint(p.Stdout, strings.Join(p.Args, "|"))
	return 7, nil
}

type fixture struct {
	*testing.T
	*sshd.Server
	disk    dir
	address string
	key     ssh.Signer
}

func start(t *testing.T, behaviour sshd.Behaviour) *fixture {
	t.Parallel()
	f := &fixture{T: t, disk: dir(t.TempDir())}
	f.Server = &sshd.Server{Machine: f.disk}
	f.Change(func(b *sshd.Behaviour) { *b = behaviour })
	private, public, err := sshd.NewKey(sshd.Ed25519)
	f.check(err)
	f.key, err = ssh.ParsePrivateKey(private)
	f.check(err)
	f.write(sshd.Ed25519.HostKeyPath(), private)
	f.write(sshd.AuthorizedKeys, ssh.MarshalAuthorizedKey(public))
	f.write(`C:\Users\Administrator\tool.exe`, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.check(err)
	t.Cleanup(func() { _ = listener.Close() })
	f.address = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go f.ServeConn(t.Context(), conn)
		}
	}()
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(path string, data []byte) {
	f.check(os.MkdirAll(filepath.Dir(f.disk.local(path)), 0o755))
	f.check(os.WriteFile(f.disk.local(path), data, 0o644))
}

func (f *fixture) dial(user string) (*ssh.Client, error) {
	return ssh.Dial("tcp", f.address, &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(f.key)}, HostKeyCallback: ssh.FixedHostKey(f.key.PublicKey()),
	})
}

func (f *fixture) sftp(options ...sftp.ClientOption) (*sftp.Client, error) {
	client, err := f.dial("Administrator")
	f.check(err)
	return sftp.NewClient(client, options...)
}

func (f *fixture) run(text string) (string, int) {
	client, err := f.dial("administrator")
	f.check(err)
	defer client.Close()
	session, err := client.NewSession()
	f.check(err)
	out, err := session.Output(text)
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return string(out), exit.ExitStatus()
	} else if err != nil {
		return string(out), -1
	}
	return string(out), 0
}

func upload(client *sftp.Client, path string, data []byte) error {
	file, err := client.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func TestShellsDiffer(t *testing.T) {
	const ran = `C:\Users\Administrator\tool.exe|probe`
	for name, c := range map[string]struct {
		behaviour sshd.Behaviour
		text, out string
		code      int
	}{
		"cmd passes the exit code on":      {text: `.\tool.exe probe`, out: ran, code: 7},
		"cmd runs a quoted path":           {text: `"C:\Users\Administrator\tool.exe" probe`, out: ran, code: 7},
		"cmd takes a slash for a switch":   {text: `./tool.exe probe`, code: 1},
		"a missing program fails":          {text: `.\other.exe`, code: 1},
		"an operator is refused":           {text: `.\tool.exe & .\tool.exe`, code: 1},
		"PowerShell flattens exit codes":   {sshd.Behaviour{PowerShell: true}, `.\tool.exe probe`, ran, 1},
		"PowerShell prints a quoted path":  {sshd.Behaviour{PowerShell: true}, `".\tool.exe"`, ".\\tool.exe\r\n", 0},
		"PowerShell needs a path":          {sshd.Behaviour{PowerShell: true}, `tool.exe`, "", 1},
		"a profile prints first":           {sshd.Behaviour{Preamble: "hi\r\n"}, `tool probe`, "hi\r\n" + ran, 7},
		"the exit status can be withheld":  {sshd.Behaviour{DropExitStatuses: 1}, `tool probe`, ran, -1},
		"the link can drop in mid-command": {sshd.Behaviour{CutCommands: 1}, `tool probe`, "", -1},
	} {
		t.Run(name, func(t *testing.T) {
			if out, code := start(t, c.behaviour).run(c.text); out != c.out || code != c.code {
				t.Errorf("got %q, %d; want %q, %d", out, code, c.out, c.code)
			}
		})
	}
}

func TestEveryFormOfAPathNamesOneFile(t *testing.T) {
	f := start(t, sshd.Behaviour{})
	client, err := f.sftp()
	f.check(err)
	if home, _ := client.Getwd(); home != "/C:/Users/Administrator" {
		t.Errorf("the start folder is %q", home)
	}
	for _, path := range []string{"tool.exe", "/C:/Users/Administrator/tool.exe", "C:/Users/Administrator/tool.exe", `C:\Users\Administrator\tool.exe`} {
		if _, err := client.Stat(path); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestKeysAreReadAtEachLogin(t *testing.T) {
	f := start(t, sshd.Behaviour{Accounts: []sshd.Account{{Name: `CORP\Zoë`, Profile: `C:\Users\Zoë`}}})
	_, err := f.dial("corp/zoë")
	f.check(err)
	if _, err := f.dial("Administrator"); err == nil {
		t.Error("an unknown user got in")
	}
	utf16 := append([]byte("\xff\xfe"), bytes.Join(bytes.Split(ssh.MarshalAuthorizedKey(f.key.PublicKey()), nil), []byte{0})...)
	f.write(sshd.AuthorizedKeys, utf16)
	if _, err := f.dial(`CORP\Zoë`); err == nil {
		t.Error("a UTF-16 key file was accepted")
	}
}

func TestAPreambleBreaksANaiveSFTPClient(t *testing.T) {
	if _, err := start(t, sshd.Behaviour{Preamble: "Welcome\r\n"}).sftp(); err == nil {
		t.Error("the client did not notice")
	}
}

func TestOldServerCapsWritesAndCanLoseARenameTarget(t *testing.T) {
	f := start(t, sshd.Behaviour{Old: true, CutRenames: 1})
	client, err := f.sftp(sftp.MaxPacketUnchecked(200 << 10))
	f.check(err)
	if upload(client, "new", make([]byte, 150<<10)) == nil {
		t.Error("a 150 KB write passed")
	}
	if client.Rename("new", "tool.exe") == nil {
		t.Error("a plain rename replaced its target")
	}
	if client.PosixRename("new", "tool.exe") == nil {
		t.Error("the rename was not cut")
	}
	if _, err := f.disk.Stat(`C:\Users\Administrator\tool.exe`); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want the target gone", err)
	}
}

func TestCountedFaultsStrikeOnce(t *testing.T) {
	f := start(t, sshd.Behaviour{FailStats: 1, CorruptUploads: 1, CutAtStep: 3})
	client, err := f.sftp()
	f.check(err)
	for _, faulty := range []bool{true, false} {
		if _, err := client.Stat("absent"); errors.Is(err, fs.ErrNotExist) == faulty {
			t.Errorf("faulty=%v: stat gave %v", faulty, err)
		}
		f.check(upload(client, "file", []byte("data")))
		if got, _ := os.ReadFile(f.disk.local(`C:\Users\Administrator\file`)); (string(got) == "data") == faulty {
			t.Errorf("faulty=%v: the file holds %q", faulty, got)
		}
	}
	if err := client.Mkdir("third"); !errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		t.Errorf("the third step gave %v", err)
	}
}

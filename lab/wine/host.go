package wine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/casement-project/casement/lab/sshd"
)

// Config describes a host.
type Config struct {
	Dir      string // the new prefix
	From     string // the template, or the prefix of a host that is off
	SSHD     string // path of casement-lab-sshd built for Windows
	HNS      string // path of casement-lab-hns; when empty, the host has no HNS
	Hostname string
	Address  string // in Network's /24
	UUID     string // SMBIOS
	Build    int    // zero keeps 20348, Server 2022
	Network  *Network
}

// Host is one Wine prefix. It starts out powered off.
type Host struct {
	config  Config
	ns      namespace
	control *http.Client

	mu        sync.Mutex
	server    *exec.Cmd // nil while off
	boots     int
	behaviour sshd.Behaviour // kept here while off
}

// New clones a prefix and plugs it into the network.
func New(ctx context.Context, config Config) (*Host, error) {
	h := &Host{config: config}
	if err := Clone(config.From, config.Dir); err != nil {
		return nil, err
	}
	server := filepath.Join(h.Root(), "windows/system32/sshd.exe")
	_ = os.Remove(server)
	values := map[string]string{"LastConfig": `"{` + config.UUID + `}"`, "MachineGuid": `"` + config.UUID + `"`}
	if config.Build != 0 {
		values["CurrentBuild"], values["CurrentBuildNumber"] = fmt.Sprintf(`"%d"`, config.Build), fmt.Sprintf(`"%d"`, config.Build)
	}
	if err := errors.Join(linkOrCopy(config.SSHD, server), h.installHNS(), h.editRegistry(values)); err != nil {
		return nil, err
	}
	h.control = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(_ context.Context, _, address string) (net.Conn, error) { return h.dial(address) },
	}}
	var err error
	h.ns, err = config.Network.plug(ctx, config.Hostname, config.Address)
	return h, err
}

// Prefix returns the host's Wine prefix.
func (h *Host) Prefix() string { return h.config.Dir }

// Root returns the directory that is the host's C:\.
func (h *Host) Root() string { return filepath.Join(h.config.Dir, "drive_c") }

// Enter calls open on a thread in the host's network namespace.
func (h *Host) Enter(open func() error) error { return h.ns.do(open) }

// DialSSH connects to the host's SSH server.
func (h *Host) DialSSH() (net.Conn, error) { return h.dial(h.config.Address + ":22") }

func (h *Host) dial(address string) (conn net.Conn, err error) {
	err = h.Enter(func() error {
		conn, err = net.Dial("tcp4", address)
		return err
	})
	return conn, err
}

// editRegistry replaces the machine's values that have these names. The host must be off.
func (h *Host) editRegistry(values map[string]string) error {
	path := filepath.Join(h.config.Dir, "system.reg")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for name, value := range values {
		text = regexp.MustCompile(`(?m)^"`+name+`"=.*$`).ReplaceAllLiteral(text, []byte(`"`+name+`"=`+value))
	}
	return os.WriteFile(path, text, 0o644)
}

// start starts a binary in the host's namespaces. Wine's background processes
// inherit their output, so it goes to a file and never to a pipe.
func (h *Host) start(ctx context.Context, output *os.File, binary string, args ...string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, binary, args...)
	// A host knows nothing of this machine's proxy, kubeconfig or name servers.
	// Waiting for the last would add 10 s to each boot.
	cmd.Env = append(Env(h.config.Dir), "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"), "RES_OPTIONS=attempts:0")
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.Root(), output, output
	// On SIGINT, wineserver ends every process of its prefix.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT, Setpgid: true}
	return cmd, h.Enter(cmd.Start)
}

// Run runs a Windows binary on the host, which must be on, and returns its
// output. The binary may be a Windows path or a path on this machine.
func (h *Host) Run(ctx context.Context, binary string, args ...string) (string, error) {
	output, err := os.CreateTemp(h.config.Dir, "output-")
	if err != nil {
		return "", err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd, err := h.start(ctx, output, "wine", append([]string{binary}, args...)...)
	if err == nil {
		err = cmd.Wait()
	}
	text, readErr := os.ReadFile(output.Name())
	return string(text), errors.Join(err, readErr)
}

// PowerOn boots the host with a new boot identity, and returns when its SSH server answers.
func (h *Host) PowerOn(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	h.boots++
	if err := h.editRegistry(map[string]string{"BootId": fmt.Sprintf("dword:%08x", h.boots)}); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(h.config.Dir, "wine.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	server, err := h.start(context.Background(), log, "wineserver", "--foreground", "--persistent")
	if err != nil {
		return err
	}
	h.server = server
	if err := h.boot(ctx, log); err != nil {
		return fmt.Errorf("booting %s: %w; see %s", h.config.Hostname, err, log.Name())
	}
	return nil
}

func (h *Host) boot(ctx context.Context, log *os.File) error {
	// A client that finds no server starts its own, which would outlive the lab.
	err := retry(ctx, func() error {
		sockets, err := os.ReadFile("/proc/" + strconv.Itoa(h.server.Process.Pid) + "/net/unix")
		if err == nil && !bytes.Contains(sockets, []byte(" socket\n")) {
			err = errors.New("wineserver is not listening")
		}
		return err
	})
	if err != nil {
		return err
	}
	// The first binary to run starts the services.
	if out, err := h.Run(ctx, "cmd", "/c", "exit"); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	if err := h.startHNS(ctx, log); err != nil {
		return fmt.Errorf("starting HNS: %w", err)
	}
	return retry(ctx, func() error { return h.exchange(http.MethodPut) })
}

func retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// PowerOff ends every process with no warning. Files and the registry stay.
func (h *Host) PowerOff() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server == nil {
		return
	}
	_ = h.exchange(http.MethodGet)
	_ = h.server.Process.Signal(syscall.SIGINT)
	_ = h.server.Wait()
	h.server = nil
	_ = os.Remove(h.rebootRequest())
}

// Close powers the host off and unplugs it.
func (h *Host) Close() {
	h.PowerOff()
	_ = h.Enter(func() error { return ip(context.Background(), "link delete dev eth0") })
}

// RebootDue reports whether a process asked Windows to restart during this
// boot, and the delay that it gave has passed.
func (h *Host) RebootDue() bool {
	info, err := os.Stat(h.rebootRequest())
	if err != nil {
		return false
	}
	text, _ := os.ReadFile(h.rebootRequest())
	delay, err := time.ParseDuration(string(text))
	return err == nil && time.Since(info.ModTime()) >= delay
}

// UninstallContainers makes the next request for the Containers feature ask for a reboot.
func (h *Host) UninstallContainers() error {
	return os.WriteFile(filepath.Join(h.Root(), "windows/containers-missing"), nil, 0o644)
}

// AddDrive gives the host a drive such as "d:", and returns its directory.
func (h *Host) AddDrive(drive string) (string, error) {
	name := "drive_" + drive[:1]
	dir := filepath.Join(h.config.Dir, name)
	return dir, errors.Join(os.Mkdir(dir, 0o755), os.Symlink("../"+name, filepath.Join(h.config.Dir, "dosdevices", drive)))
}

func (h *Host) rebootRequest() string { return filepath.Join(h.Root(), "windows/reboot-requested") }

// ChangeSSH edits the behaviour of the host's SSH server.
func (h *Host) ChangeSSH(edit func(*sshd.Behaviour)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server == nil {
		edit(&h.behaviour)
		return nil
	}
	if err := h.exchange(http.MethodGet); err != nil {
		return err
	}
	edit(&h.behaviour)
	return h.exchange(http.MethodPut)
}

// exchange gets or puts the SSH server's behaviour.
func (h *Host) exchange(method string) error { return call(h, method, "/behaviour", &h.behaviour) }

// LockFiles keeps exactly these files from being written, replaced or deleted,
// until the next call or the next boot.
func (h *Host) LockFiles(paths []string) error { return call(h, http.MethodPut, "/locks", &paths) }

// call sends value to the SSH server's control port, and reads the answer back into it.
func call[T any](h *Host, method, path string, value *T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, "http://"+sshd.ControlAddress+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := h.control.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, body)
	}
	return errors.Join(err, json.Unmarshal(body, value))
}

// Commands returns every command that the host was sent over SSH.
func (h *Host) Commands() []string {
	data, _ := os.ReadFile(filepath.Join(h.Root(), strings.ReplaceAll(sshd.CommandLog[len(`C:\`):], `\`, "/")))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

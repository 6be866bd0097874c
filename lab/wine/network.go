package wine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/casement-project/casement/lab/toolchain"
)

const isolatedVariable = "CASEMENT_LAB_ISOLATED"

// Isolated reports whether this process runs in the namespace that Isolate made.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs this binary again, with the same arguments, in a new network
// namespace that has no route out, and returns its exit code. An ordinary user
// gets a user namespace too, in which they may set up the network.
func Isolate() (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "NO_PROXY=*")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	runtime.LockOSThread() // Pdeathsig follows the thread
	disableAddressRandomization()
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("making a network namespace: %w", err)
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s)
		}
	}()
	err = cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return cmd.ProcessState.ExitCode(), err
}

// Enter returns the command prefix that runs a binary in the namespace of the
// isolated process with this id.
func Enter(pid int) []string {
	prefix := []string{"nsenter", "--target", strconv.Itoa(pid), "--net"}
	if os.Geteuid() != 0 {
		prefix = append(prefix, "--user", "--preserve-credentials")
	}
	return prefix
}

// Network is a bridge that hosts plug into.
type Network struct {
	Gateway string // the bridge's own address, in a /24
	bridge  string
}

// LoopbackUp makes 127.0.0.0/8 usable after Isolate.
func LoopbackUp(ctx context.Context) error {
	if !Isolated() {
		return errors.New("hosts of kind wine need a network namespace of their own: call lab.IsolateForWine first")
	}
	return ip(ctx, "link set lo up")
}

// NewNetwork makes the bridge for 198.18.number.0/24. Call LoopbackUp first.
func NewNetwork(ctx context.Context, number int) (*Network, error) {
	n := &Network{Gateway: fmt.Sprintf("198.18.%d.1", number), bridge: fmt.Sprintf("lab%d", number)}
	// With no address of its own, a bridge takes one from whichever host is plugged in.
	return n, ip(ctx,
		fmt.Sprintf("link add name %s address 02:00:00:00:%02x:01 type bridge", n.bridge, number),
		"address add "+n.Gateway+"/24 dev "+n.bridge,
		"link set dev "+n.bridge+" up")
}

// Close deletes the bridge.
func (n *Network) Close() { _ = ip(context.Background(), "link delete dev "+n.bridge) }

func ip(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if err := toolchain.Run(ctx, "", nil, "ip", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

// namespace is a thread with its own network, host name and /var/log. Sockets opened and
// processes started on it have them too.
type namespace chan func()

func (n *Network) plug(ctx context.Context, hostname, address string) (namespace, error) {
	ns := make(namespace)
	go ns.serve()
	var thread int
	err := ns.do(func() error {
		thread = syscall.Gettid()
		if err := syscall.Unshare(syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWNS); err != nil {
			return fmt.Errorf("making the host's namespaces: %w", err)
		}
		// Wine takes the kubelet's /var/log/containers for this machine's.
		if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
			return fmt.Errorf("making the host's mounts private: %w", err)
		}
		if err := syscall.Mount("tmpfs", "/var/log", "tmpfs", 0, ""); err != nil {
			return fmt.Errorf("hiding /var/log: %w", err)
		}
		return syscall.Sethostname([]byte(hostname))
	})
	if err == nil {
		err = ip(ctx, fmt.Sprintf("link add name host%d up master %s type veth peer name eth0 netns %[1]d", thread, n.bridge))
	}
	if err == nil {
		err = ns.do(func() error {
			return ip(ctx, "link set lo up", "address add "+address+"/24 dev eth0", "link set eth0 up", "route add default via "+n.Gateway)
		})
	}
	if err != nil {
		close(ns)
		return nil, err
	}
	return ns, nil
}

func (ns namespace) serve() {
	runtime.LockOSThread()
	if syscall.Gettid() == os.Getpid() {
		// The main thread stands for the whole process, so hold it while another is picked.
		defer runtime.UnlockOSThread()
		go ns.serve()
		ns <- func() {}
		return
	}
	for call := range ns {
		call()
	}
}

func (ns namespace) do(call func() error) error {
	result := make(chan error)
	ns <- func() { result <- call() }
	return <-result
}

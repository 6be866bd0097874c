package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/wine"
)

// access is what a command needs to reach a running lab.
type access struct {
	Env []string
	// IsolatedPID is the process whose network namespace a Wine lab is in.
	IsolatedPID int
}

// withSocket names a lab's control socket through its open directory, because a
// socket's path may have only 107 bytes.
func withSocket[T any](dir string, open func(network, path string) (T, error)) (T, error) {
	directory, err := os.Open(dir)
	if err != nil {
		var none T
		return none, err
	}
	defer directory.Close()
	return open("unix", fmt.Sprintf("/proc/self/fd/%d/control.sock", directory.Fd()))
}

// serveControl answers exec and fault.
func serveControl(ctx context.Context, l *lab.Lab) (stop func(), err error) {
	var a access
	if a.Env, err = l.Env(ctx); err != nil {
		return nil, err
	}
	if wine.Isolated() {
		a.IsolatedPID, a.Env = os.Getpid(), append(a.Env, "NO_PROXY=*")
	}
	listener, err := withSocket(l.Dir, net.Listen)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	mux := http.NewServeMux()
	mux.HandleFunc("/access", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(a) })
	mux.HandleFunc("/fault", func(w http.ResponseWriter, r *http.Request) {
		if err := l.Fault(ctx, r.FormValue("target"), r.FormValue("fault"), r.FormValue("on") == "true"); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func ask(dir, path string, form url.Values) ([]byte, error) {
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return withSocket(filepath.Join(dir, stateDir), net.Dial)
	}}}
	response, err := client.PostForm("http://lab"+path, form)
	if err != nil {
		return nil, fmt.Errorf("no lab answers in %s: start one with casement-lab up --dir %[1]s", dir)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(body)))
	}
	return body, err
}

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec --dir D -- COMMAND...",
		Short: "Run a command against a lab, with kubectl and casement on PATH",
		Args:  cobra.MinimumNArgs(1),
	}
	dir := dirFlag(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		body, err := ask(*dir, "/access", nil)
		if err != nil {
			return err
		}
		var a access
		if err := json.Unmarshal(body, &a); err != nil {
			return err
		}
		return a.exec(args)
	}
	return cmd
}

// exec replaces this process with a command.
func (a access) exec(args []string) error {
	for _, variable := range a.Env {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" { // the lab's directory, then the caller's own
			value = filepath.SplitList(value)[0] + ":" + os.Getenv("PATH")
		}
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if a.IsolatedPID != 0 {
		args = append(wine.Enter(a.IsolatedPID), args...)
	}
	binary, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(binary, args, os.Environ())
}

func faultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fault --dir D TARGET FAULT [off]",
		Short: "Break a host, a service, nats or apiserver, or mend it",
		Long:  "Break a host, a service, nats or apiserver, or mend it.\nAn unknown FAULT lists those that the target has.",
		Args:  cobra.RangeArgs(2, 3),
	}
	dir := dirFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 3 && args[2] != "off" {
			return fmt.Errorf("the word after the fault can only be \"off\", not %q", args[2])
		}
		_, err := ask(*dir, "/fault", url.Values{"target": {args[0]}, "fault": {args[1]}, "on": {strconv.FormatBool(len(args) == 2)}})
		return err
	}
	return cmd
}

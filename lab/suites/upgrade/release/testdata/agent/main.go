// This program is the last release's agent, for a simulated host. It is compiled inside that release's tree,
// so it imports that release's packages. Each call that the agent makes to Windows goes to the lab,
// over standard input and output.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/rpc"
	"os"
	"slices"

	"github.com/casement-project/casement/agent"
	"github.com/casement-project/casement/agent/host"
)

var lab = rpc.NewClient(struct {
	io.Reader
	io.WriteCloser
}{os.Stdin, os.Stdout})

func main() {
	h := host.Host{
		Files: files{}, Services: services{}, Processes: processes{}, System: system{}, Runtime: runtime{},
		Firewall: firewall{"Firewall"}, Exclusions: set("Exclusions"), Roots: set("Roots"), Routes: set("Routes"),
		HNS: hns{}, Naming: naming{},
	}
	os.Exit(agent.Main(context.Background(), h, os.Args[1:], os.Stderr))
}

type request struct {
	Method string
	Args   []json.RawMessage
}

type reply struct {
	Result json.RawMessage
	Error  string
	Kinds  []string
}

var errorKinds = map[error]string{
	fs.ErrNotExist:        "not-exist",
	fs.ErrExist:           "exist",
	host.ErrLocked:        "locked",
	host.ErrDiskFull:      "disk-full",
	host.ErrDeletePending: "delete-pending",
}

type remoteError struct{ reply }

func (e remoteError) Error() string        { return e.reply.Error }
func (e remoteError) Is(target error) bool { return slices.Contains(e.Kinds, errorKinds[target]) }

// get calls a method that has a result.
func get[T any](method string, args ...any) (result T, err error) {
	r := request{Method: method}
	for _, arg := range args {
		data, err := json.Marshal(arg)
		if err != nil {
			return result, err
		}
		r.Args = append(r.Args, data)
	}
	var answer reply
	if err := lab.Call("Host.Call", r, &answer); err != nil {
		// The lab has gone, or cannot serve the call. The agent must not take that for an answer from Windows.
		fmt.Fprintf(os.Stderr, "%s: %v\n", method, err)
		os.Exit(3)
	}
	if answer.Result != nil {
		err = json.Unmarshal(answer.Result, &result)
	}
	if answer.Error != "" {
		err = errors.Join(err, remoteError{answer})
	}
	return result, err
}

// do calls a method that has none.
func do(method string, args ...any) error {
	_, err := get[struct{}](method, args...)
	return err
}

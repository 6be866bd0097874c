package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/rpc"
	"os/exec"
	"reflect"

	"github.com/casement-project/casement/agent/host"
)

// Request is one call that the release's agent makes to its host.
type Request struct {
	Method string
	Args   []json.RawMessage
}

// Reply is what the host answers. Kinds name the errors that Error wraps.
type Reply struct {
	Result json.RawMessage
	Error  string
	Kinds  []string
}

var errorKinds = map[string]error{
	"not-exist":      fs.ErrNotExist,
	"exist":          fs.ErrExist,
	"locked":         host.ErrLocked,
	"disk-full":      host.ErrDiskFull,
	"delete-pending": host.ErrDeletePending,
}

// serveHost runs cmd, and answers the calls that it makes over its standard input and output.
func serveHost(cmd *exec.Cmd, calls *dispatcher) error {
	replies, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	requests, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	server := rpc.NewServer()
	if err := server.RegisterName("Host", calls); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go server.ServeConn(struct {
		io.Reader
		io.WriteCloser
	}{requests, replies})
	return cmd.Wait()
}

// dispatcher calls functions by name. Each may take a context first, and returns a result, an error or both.
type dispatcher struct {
	ctx     context.Context
	methods map[string]any
	// mismatch is told of a call that fits no method.
	mismatch func(error)
}

// Call returns an error only if the call cannot be made. The host's own error goes in the reply.
func (d *dispatcher) Call(request Request, reply *Reply) (err error) {
	method := reflect.ValueOf(d.methods[request.Method])
	args, err := d.decode(method, request.Args)
	if err != nil {
		d.mismatch(fmt.Errorf("adapt the release's call of %s in methodsOf: %w", request.Method, err))
		return err
	}
	for _, result := range method.Call(args) {
		if result.Type() != reflect.TypeFor[error]() {
			reply.Result, err = json.Marshal(result.Interface())
		} else if !result.IsNil() {
			reply.setError(result.Interface().(error))
		}
	}
	return err
}

func (d *dispatcher) decode(function reflect.Value, encoded []json.RawMessage) (args []reflect.Value, err error) {
	if !function.IsValid() {
		return nil, errors.New("there is no such method")
	}
	method := function.Type()
	if method.NumIn() > 0 && method.In(0) == reflect.TypeFor[context.Context]() {
		args = append(args, reflect.ValueOf(d.ctx))
	}
	if len(args)+len(encoded) != method.NumIn() {
		return nil, fmt.Errorf("today's method is %s", method)
	}
	for _, data := range encoded {
		arg := reflect.New(method.In(len(args)))
		if err := json.Unmarshal(data, arg.Interface()); err != nil {
			return nil, err
		}
		args = append(args, arg.Elem())
	}
	return args, nil
}

func (r *Reply) setError(err error) {
	r.Error = err.Error()
	for name, kind := range errorKinds {
		if errors.Is(err, kind) {
			r.Kinds = append(r.Kinds, name)
		}
	}
}

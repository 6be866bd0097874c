package remote

import (
	"context"
	"errors"
	"net"
	"time"
)

// wire is a TCP connection that fails when the host is silent for too long, and remembers why it ended.
// Closing it is the only way to unblock the SSH and SFTP libraries, which take no context.
type wire struct {
	net.Conn
	timeout time.Duration
	life    context.Context
	end     context.CancelCauseFunc
	// answered, if set, is called for the first byte.
	answered func()
}

func newWire(tcp net.Conn, timeout time.Duration) *wire {
	life, end := context.WithCancelCause(context.Background())
	return &wire{Conn: tcp, timeout: timeout, life: life, end: end}
}

func (w *wire) Read(p []byte) (int, error) {
	_ = w.SetReadDeadline(time.Now().Add(w.timeout)) // It fails only on a closed connection, as the read then does.
	n, err := w.Conn.Read(p)
	if n > 0 && w.answered != nil {
		w.answered()
		w.answered = nil
	}
	if err != nil {
		w.fail(err)
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if err != nil {
		w.fail(err)
	}
	return n, err
}

func (w *wire) Close() error {
	w.fail(net.ErrClosed)
	return nil
}

// fail closes the connection. The first cause counts.
func (w *wire) fail(cause error) {
	w.end(cause)
	_ = w.Conn.Close()
}

// failure is nil while the connection is open, and after this side closed it for no fault.
func (w *wire) failure() error {
	if cause := context.Cause(w.life); !errors.Is(cause, net.ErrClosed) {
		return cause
	}
	return nil
}

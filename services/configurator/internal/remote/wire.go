package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

// wire is a TCP connection, or a tunnel, that fails when the host is silent for too long, and remembers why it ended.
// Closing it is the only way to unblock the SSH and SFTP libraries, which take no context.
type wire struct {
	net.Conn
	timeout time.Duration
	life    context.Context
	end     context.CancelCauseFunc
	// answered, if set, is called for the first byte.
	answered func()
	// jumpFault, if set, says what is wrong with the jump host that carries the connection.
	jumpFault func() error
	// heard is when the last byte came.
	heard atomic.Pointer[time.Time]
}

func newWire(tcp net.Conn, timeout time.Duration) *wire {
	life, end := context.WithCancelCause(context.Background())
	w := &wire{Conn: tcp, timeout: timeout, life: life, end: end}
	w.heard.Store(new(time.Now()))
	return w
}

func (w *wire) silence() time.Duration { return time.Since(*w.heard.Load()) }

func (w *wire) Read(p []byte) (int, error) {
	_ = w.SetReadDeadline(time.Now().Add(w.timeout)) // It fails only on a closed connection, as the read then does.
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(new(time.Now()))
	}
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

// fail closes the connection. The first cause counts, and a host is not blamed while its jump host is at fault.
func (w *wire) fail(cause error) {
	if w.jumpFault != nil && !errors.Is(cause, net.ErrClosed) {
		cause = cmp.Or(w.jumpFault(), cause)
	}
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

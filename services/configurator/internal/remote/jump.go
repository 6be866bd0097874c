package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// tunnelsPerConnection is far below the 1,024 open files that sshd usually has for a connection, which one process serves.
const tunnelsPerConnection = 100

// JumpHosts holds the connections to jump hosts, which all jobs share.
type JumpHosts struct {
	life context.Context

	mu sync.Mutex
	// conns holds, oldest first, those that have the same address, user, pin and keys.
	conns map[string][]*jumpConn
}

// NewJumpHosts returns an empty set, whose connections end with ctx.
func NewJumpHosts(ctx context.Context) *JumpHosts {
	return &JumpHosts{life: ctx, conns: map[string][]*jumpConn{}}
}

// jumpConn is one connection to a jump host.
type jumpConn struct {
	// ready is closed once conn or err is set.
	ready chan struct{}
	conn  *Conn
	err   error

	// These are guarded by JumpHosts.mu.
	tunnels  int
	lastUsed time.Time
}

// acquire returns a connection with room for a tunnel, which may still be logging in. The caller must release it.
func (js *JumpHosts) acquire(d Dialer, jump Target) (c *jumpConn, release func()) {
	id := fmt.Sprintf("%q %d %q %v %s", jump.Address, jump.Port, jump.User, jump.Pin, fingerprints(jump.Keys))
	js.mu.Lock()
	defer js.mu.Unlock()
	conns := js.conns[id]
	if i := slices.IndexFunc(conns, (*jumpConn).hasRoom); i >= 0 {
		c = conns[i]
	} else {
		c = &jumpConn{ready: make(chan struct{})}
		js.conns[id] = append(conns, c)
		var before *jumpConn
		if len(conns) > 0 {
			before = conns[len(conns)-1]
		}
		go js.keep(id, c, func() (*Conn, error) { return js.logIn(d, jump, before) }, d.Timeout)
	}
	c.tunnels++
	return c, sync.OnceFunc(func() {
		js.mu.Lock()
		defer js.mu.Unlock()
		c.tunnels--
		c.lastUsed = time.Now()
	})
}

// hasRoom is also true of a login that has just failed, whose error is then shared.
func (c *jumpConn) hasRoom() bool {
	select {
	case <-c.ready:
		if c.err != nil {
			return true
		}
		return c.conn.Lost() == nil && c.tunnels < tunnelsPerConnection
	default:
		return c.tunnels < tunnelsPerConnection
	}
}

// logIn waits for the login before it, since sshd drops connections while too many are logging in.
func (js *JumpHosts) logIn(d Dialer, jump Target, before *jumpConn) (*Conn, error) {
	if before != nil {
		if <-before.ready; before.err != nil {
			return nil, before.err
		}
	}
	conn, _, err := d.Dial(js.life, jump)
	if err != nil {
		return nil, jumpFailure(reason.Of(err, "")).Errorf("the jump host: %w", err)
	}
	return conn, nil
}

func jumpFailure(asHost reason.Code) reason.Code {
	switch asHost {
	case reason.Interrupted:
		return asHost
	case reason.HostKeyChanged:
		return reason.JumpHostKeyChanged
	case reason.KeyRefused:
		return reason.JumpHostRefused
	}
	return reason.JumpHostUnreachable
}

// keep is a connection's life: it logs in, and lasts until it is lost or has been idle for twice the timeout.
func (js *JumpHosts) keep(id string, c *jumpConn, logIn func() (*Conn, error), timeout time.Duration) {
	c.conn, c.err = logIn()
	close(c.ready)
	if c.err != nil {
		// A whole pool's retries must not look like an attack.
		time.AfterFunc(timeout/10, func() { js.drop(id, c, func() bool { return true }) })
		return
	}
	defer c.conn.Close()
	unwanted := func() bool { return c.conn.Lost() != nil || c.tunnels == 0 && time.Since(c.lastUsed) >= 2*timeout }
	for {
		select {
		case <-c.conn.Done():
		case <-time.After(timeout / 2):
		}
		if js.drop(id, c, unwanted) {
			return
		}
	}
}

// drop forgets a connection if unwanted, which is called under the lock, says so.
func (js *JumpHosts) drop(id string, c *jumpConn, unwanted func() bool) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	if !unwanted() {
		return false
	}
	js.conns[id] = slices.DeleteFunc(js.conns[id], func(other *jumpConn) bool { return other == c })
	if len(js.conns[id]) == 0 {
		delete(js.conns, id)
	}
	return true
}

// fault is nil while the jump host answers. It is asked something every third of the timeout, so half of one in silence is its own fault.
func (c *jumpConn) fault() error {
	lost := c.conn.Lost()
	switch {
	case reason.Of(lost, "") == reason.Interrupted:
		return lost
	case c.conn.wire.silence() > c.conn.wire.timeout/2:
		return reason.JumpHostUnreachable.Errorf("the jump host %s stopped answering", c.conn)
	case lost != nil:
		return reason.JumpHostUnreachable.Errorf("the connection to the jump host %s was cut", c.conn)
	}
	return nil
}

// confirm waits until the jump host has answered or is lost. A channel may end before its connection is seen to.
func (c *jumpConn) confirm() {
	if err := c.conn.ping(); err != nil {
		c.conn.Close()
	}
}

// forward asks for a connection to a host, as in RFC 4254, section 7.2. It cannot be called off.
func (c *jumpConn) forward(host string, port uint16) (ssh.Channel, error) {
	channel, requests, err := c.conn.client.OpenChannel("direct-tcpip", ssh.Marshal(struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{host, uint32(port), "127.0.0.1", 65535}))
	if err == nil {
		go ssh.DiscardRequests(requests)
	}
	return channel, err
}

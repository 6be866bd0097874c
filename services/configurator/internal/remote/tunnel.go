package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
)

// tunnel connects to the target through its jump host, which resolves the name.
func (d Dialer) tunnel(ctx context.Context, target Target, peer string) (*wire, error) {
	via, release := d.JumpHosts.acquire(d, *target.Jump)
	select {
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	case <-via.ready:
	}
	if via.err != nil {
		release()
		return nil, via.err
	}
	// A pipe has the deadlines that a channel lacks, and closes at once whatever the jump host does.
	near, far := net.Pipe()
	w := newWire(near, d.Timeout)
	w.jumpFault = via.fault
	opened := make(chan error, 1)
	go func() {
		defer release() // A request that was given up still takes up room on the jump host, until it is answered.
		channel, err := via.forward(target.Address, target.Port)
		if opened <- err; err == nil {
			via.carry(w.life, channel, far)
		}
	}()
	var err error
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(d.Timeout):
		err = cmp.Or(via.fault(), reason.Unreachable.Errorf("%s did not answer within %s", peer, d.Timeout))
	case refusal := <-opened:
		if refusal == nil {
			return w, nil
		}
		err = via.explain(refusal, target, peer)
	}
	_ = w.Close()
	return nil, err
}

// carry copies both ways until life ends, as it does when the pipe's other end fails or is closed.
func (c *jumpConn) carry(life context.Context, channel ssh.Channel, pipe net.Conn) {
	go func() {
		_, _ = io.Copy(pipe, channel)
		if life.Err() == nil {
			c.confirm()
		}
		_ = pipe.Close()
	}()
	go func() {
		_, _ = io.Copy(channel, pipe)
		_, _ = io.Copy(io.Discard, pipe) // After a failed write, what the host has sent is still to be read.
	}()
	<-life.Done()
	_ = channel.Close()
}

// lookupFailures are in the texts of gai_strerror in glibc, musl, the BSDs and Windows.
// The protocol has one code for every failure to connect, so only the text tells them apart.
var lookupFailures = []string{"not known", "name resolution", "no address associated", "does not resolve", "try again", "no such host"}

// explain says whose fault it is that a connection was not forwarded.
func (c *jumpConn) explain(err error, target Target, peer string) error {
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	if !answered {
		c.conn.Close()
		return c.fault()
	}
	why := text.Line(refusal.Message, 200)
	says := func(part string) bool { return strings.Contains(strings.ToLower(why), part) }
	switch {
	case refusal.Reason != ssh.ConnectionFailed:
		return reason.JumpHostRefused.Errorf("the jump host %s does not forward connections to %s port %d (%s: %s)",
			c.conn, target.Address, target.Port, refusal.Reason, why)
	case says("refused"):
		return reason.ConnectionRefused.Errorf("%s refused the connection", peer)
	case slices.ContainsFunc(lookupFailures, says):
		return reason.DNSFailure.Errorf("the jump host %s cannot look up %s: %s", c.conn, target.Address, why)
	}
	return reason.Unreachable.Errorf("cannot connect to %s: %s", peer, why)
}

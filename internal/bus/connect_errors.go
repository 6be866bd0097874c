package bus

import (
	"errors"
	"log/slog"
	"net"
	"sync"

	"github.com/nats-io/nats.go"
)

// connectLog logs why a connection cannot be made, once for each cause in a run of failures.
type connectLog struct {
	log *slog.Logger

	mu   sync.Mutex
	seen map[string]bool
}

func (c *connectLog) failed(_ *nats.Conn, err error) {
	// A network error names the local port, which differs at each try.
	cause := err.Error()
	if network, ok := errors.AsType[*net.OpError](err); ok {
		cause = network.Err.Error()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen[cause] {
		return
	}
	c.seen[cause] = true
	if errors.Is(err, nats.ErrSecureConnWanted) {
		c.log.Error("NATS offers no TLS: give it a certificate, or set --nats-insecure-plaintext")
	} else {
		c.log.Warn("cannot connect to NATS", "error", err)
	}
}

func (c *connectLog) connected(*nats.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.seen)
	c.log.Info("connected to NATS")
}

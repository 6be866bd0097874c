package bus_test

import (
	"errors"
	"net"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/casement-project/casement/internal/bus"
)

// dialOnly reaches one server on loopback, whatever name is dialled.
type dialOnly string

func (address dialOnly) Dial(network, _ string) (net.Conn, error) {
	return net.Dial(network, string(address))
}

func TestPlainTextIsRefusedOffLoopbackUnlessItIsAskedFor(t *testing.T) {
	r := newRig(t)
	connect := func(url string, insecure bool) *nats.Conn {
		options := bus.Options{URL: url, PasswordFile: r.options.PasswordFile, InsecurePlaintext: insecure}
		nc := must(options.Connect(bus.Drainer, quiet, nats.SkipHostLookup(), nats.SetCustomDialer(dialOnly(r.server.Addr().String()))))
		t.Cleanup(nc.Close)
		return nc
	}
	for _, url := range []string{"nats://nats.test:4222", "nats.test", "nats://127.0.0.1:4222, nats://localhost.test"} {
		nc := connect(url, false)
		r.eventually("an answer from "+url, func() bool { return nc.IsConnected() || errors.Is(nc.LastError(), nats.ErrSecureConnWanted) })
		if nc.IsConnected() {
			t.Errorf("%s was sent a password in plain text", url)
		}
	}
	for url, insecure := range map[string]bool{"nats.test:4222": true, "nats://localhost:4222,127.0.0.9:4222": false, "[::1]:4222": false} {
		if err := bus.Ready(connect(url, insecure))(); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
}

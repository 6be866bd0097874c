package services

import (
	"log/slog"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/natsd"
	"github.com/casement-project/casement/lab/link"
)

func TestASiteOnASlowLinkConnectsAtItsFirstTry(t *testing.T) {
	t.Parallel()
	user := bus.Configurator("far")
	options, err := natsd.Options(t.TempDir(), map[bus.User]string{user: "test"})
	check(t, err)
	server, err := natsd.Start(options)
	check(t, err)
	t.Cleanup(server.Shutdown)

	// One round trip is longer than the client and the server allow by default.
	address := netip.AddrPortFrom(netip.MustParseAddr(shared.Address), 14223)
	slow := link.New(link.Config{Address: address, RTT: 2200 * time.Millisecond, Dial: func(net.Conn) (net.Conn, error) {
		return new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr().String())
	}})
	check(t, slow.Set(link.Up))
	t.Cleanup(func() { check(t, slow.Set(link.Refusing)) })

	conn, err := bus.Options{URL: address.String()}.Connect(user, slog.New(slog.DiscardHandler), nats.UserInfo(string(user), "test"))
	check(t, err)
	t.Cleanup(conn.Close)
	check(t, bus.Ready(conn)())
}

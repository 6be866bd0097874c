package bus

import (
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/casement-project/casement/internal/certbundle"
	"github.com/casement-project/casement/internal/text"
)

// Options say how to reach NATS.
type Options struct {
	URL          string
	PasswordFile string
	CAFile       string
	// InsecurePlaintext allows a server off loopback to have no TLS.
	InsecurePlaintext bool
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.URL, "nats-url", nats.DefaultURL, "NATS servers, comma-separated")
	fs.StringVar(&o.PasswordFile, "nats-password-file", "", "file with this service's NATS password")
	fs.StringVar(&o.CAFile, "nats-ca-file", "", "CA of the NATS servers; setting it requires TLS")
	fs.BoolVar(&o.InsecurePlaintext, "nats-insecure-plaintext", false,
		"allow NATS without TLS off loopback, which exposes passwords and join tokens to the network")
}

// IsLoopback reports whether a host's name or address is this machine's alone.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (o Options) onLoopback() bool {
	for server := range strings.SplitSeq(o.URL, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if u, err := url.Parse(server); err != nil || !IsLoopback(u.Hostname()) {
			return false
		}
	}
	return true
}

// tlsOptions keep the password, and the secrets in plans, off the network in plain text.
func (o Options) tlsOptions() []nats.Option {
	switch {
	case o.CAFile != "":
		return []nats.Option{nats.ClientTLSConfig(nil, o.roots)}
	case o.InsecurePlaintext:
		return nil
	case o.onLoopback():
		// The server may advertise others that are not on loopback.
		return []nats.Option{nats.IgnoreDiscoveredServers()}
	}
	return []nats.Option{nats.Secure()}
}

// roots is called for each connection, so a new CA needs no restart.
func (o Options) roots() (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if err := certbundle.AddFileToPool(pool, o.CAFile); err != nil {
		return nil, fmt.Errorf("--nats-ca-file: %w", err)
	}
	return pool, nil
}

// Connect returns at once and keeps trying for ever, so that services can start in any order.
func (o Options) Connect(user User, log *slog.Logger, extra ...nats.Option) (*nats.Conn, error) {
	attempts := &connectLog{log: log, seen: map[string]bool{}}
	opts := []nats.Option{
		nats.Name("casement-" + string(user)),
		nats.CustomInboxPrefix(user.Inbox()),
		nats.RetryOnFailedConnect(true),
		// The greeting, TLS and the login share this, and take several round trips on a site's slow link.
		nats.Timeout(10 * time.Second),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		nats.PingInterval(10 * time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS", "error", err)
			}
		}),
		nats.ConnectHandler(attempts.connected),
		nats.ReconnectHandler(attempts.connected),
		nats.ReconnectErrHandler(attempts.failed),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", "error", err) }),
	}
	if o.PasswordFile != "" {
		if _, err := readPassword(o.PasswordFile); err != nil {
			return nil, fmt.Errorf("read NATS password: %w", err)
		}
		// Read at each connection, so that a changed password needs no restart.
		opts = append(opts, nats.UserInfoHandler(func() (string, string) {
			password, err := readPassword(o.PasswordFile)
			if err != nil {
				log.Warn("cannot read NATS password", "error", err)
			}
			return string(user), password
		}))
	}
	nc, err := nats.Connect(o.URL, slices.Concat(opts, o.tlsOptions(), extra)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return nc, nil
}

func readPassword(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	password, err := text.Decode(data)
	return strings.TrimSpace(password), err
}

// Ready is a readiness check for a connection.
func Ready(nc *nats.Conn) func() error {
	return func() error {
		if !nc.IsConnected() {
			return errors.Join(errors.New("not connected to NATS"), nc.LastError())
		}
		return nil
	}
}

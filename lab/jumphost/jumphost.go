// Package jumphost is an SSH server that only forwards connections, and answers as OpenSSH's sshd does on Linux.
// It follows serverloop.c and channels.c: which request is refused with which code and text, and what waits for what.
package jumphost

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// maxStartups is where sshd by default begins to drop connections that have not logged in. It drops some, and this drops all.
	maxStartups = 10
	// maxForwards is what the usual limit of 1,024 open files leaves the process that serves one connection.
	maxForwards = 1010
	// connectTimeout is Linux's. sshd has none of its own, and a client cannot call a request off.
	connectTimeout = 127 * time.Second
	// openFailed is sshd's text for every refusal that it has no other for.
	openFailed = "open failed"
)

// Settings are what the jump host's administrator decides.
type Settings struct {
	HostKey        ssh.Signer
	User           string
	AuthorizedKeys []ssh.PublicKey
	// NoForwarding is AllowTcpForwarding no.
	NoForwarding bool
	// PermitOpen, if set, lists the only HOST:PORTs that may be asked for. As in sshd, they are compared as text.
	PermitOpen []string
}

// Server is one jump host.
type Server struct {
	// Resolver is the jump host's own view of DNS.
	Resolver *net.Resolver
	// Network is all that it has a route to.
	Network netip.Prefix

	startups atomic.Int32
	mu       sync.Mutex
	settings Settings
	forwards []string
}

// Change edits the settings. As with sshd, a connection keeps those that it began with.
func (s *Server) Change(edit func(*Settings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.settings)
}

// Settings returns the present settings.
func (s *Server) Settings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Forwards returns each HOST:PORT that was asked for, in order.
func (s *Server) Forwards() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.forwards)
}

// Dial connects a client, as link.Config.Dial.
func (s *Server) Dial(net.Conn) (net.Conn, error) {
	near, far := net.Pipe()
	go s.serve(far)
	return near, nil
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	settings := s.Settings()
	channels, err := s.logIn(conn, settings)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var open atomic.Int32
	for request := range channels {
		// The name is looked up in the connection's one loop, so a slow answer delays its other requests.
		addresses, refusal := s.route(ctx, request, settings)
		if refusal == nil && open.Load() >= maxForwards {
			refusal = &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: openFailed}
		}
		if refusal != nil {
			_ = request.Reject(refusal.Reason, refusal.Message)
			continue
		}
		open.Add(1)
		go func() {
			defer open.Add(-1)
			forward(ctx, request, addresses)
		}()
	}
}

func (s *Server) logIn(conn net.Conn, settings Settings) (<-chan ssh.NewChannel, error) {
	defer s.startups.Add(-1)
	if s.startups.Add(1) > maxStartups {
		return nil, errors.New("exceeded MaxStartups")
	}
	config := &ssh.ServerConfig{
		ServerVersion: "SSH-2.0-OpenSSH_9.2p1",
		PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			isKey := func(listed ssh.PublicKey) bool { return bytes.Equal(listed.Marshal(), key.Marshal()) }
			if meta.User() != settings.User || !slices.ContainsFunc(settings.AuthorizedKeys, isKey) {
				return nil, errors.New("permission denied")
			}
			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(settings.HostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err == nil {
		go ssh.DiscardRequests(requests) // sshd too answers a keepalive with a failure.
	}
	return channels, err
}

// route returns the addresses to try for a request. A session is refused, as with MaxSessions 0.
func (s *Server) route(ctx context.Context, request ssh.NewChannel, settings Settings) ([]netip.AddrPort, *ssh.OpenChannelError) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if request.ChannelType() != "direct-tcpip" || ssh.Unmarshal(request.ExtraData(), &to) != nil {
		return nil, &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: openFailed}
	}
	destination := net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port)))
	s.mu.Lock()
	s.forwards = append(s.forwards, destination)
	s.mu.Unlock()
	if settings.NoForwarding || to.Port > 0xffff || settings.PermitOpen != nil && !slices.Contains(settings.PermitOpen, destination) {
		return nil, &ssh.OpenChannelError{Reason: ssh.Prohibited, Message: openFailed}
	}
	found, err := s.Resolver.LookupNetIP(ctx, "ip", to.Host)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return nil, &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: "Name or service not known"}
	} else if err != nil {
		return nil, &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: "Temporary failure in name resolution"}
	}
	var addresses []netip.AddrPort
	for _, ip := range found {
		if s.Network.Contains(ip.Unmap()) {
			addresses = append(addresses, netip.AddrPortFrom(ip.Unmap(), uint16(to.Port)))
		}
	}
	if len(addresses) == 0 {
		return nil, &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: openFailed}
	}
	return addresses, nil
}

// connect tries one address after another, and reports only the last failure.
func connect(ctx context.Context, addresses []netip.AddrPort) (tcp net.Conn, err error) {
	for _, address := range addresses {
		if tcp, err = (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address.String()); err == nil {
			break
		}
	}
	return tcp, err
}

func strerror(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.ETIMEDOUT
	}
	return strings.ToUpper(errno.Error()[:1]) + errno.Error()[1:]
}

// forward answers the request only once the connection is made or has failed.
func forward(ctx context.Context, request ssh.NewChannel, addresses []netip.AddrPort) {
	tcp, err := connect(ctx, addresses)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, strerror(err))
		return
	}
	defer tcp.Close()
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(channel, tcp)
		_ = channel.CloseWrite() // The end of one direction leaves the other open.
	}()
	go ssh.DiscardRequests(requests)
	_, _ = io.Copy(tcp, channel)
	_ = channel.Close()
}

package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/lab/dns"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sim"
)

type simMachine struct {
	*sim.Host
	mu      sync.Mutex
	unlocks []func()
}

func (h *Host) createSim(options HostOptions) (err error) {
	if h.Sim, err = sim.New(h.Root, h.powerChanged); err != nil {
		return err
	}
	h.Sim.Set(func(s *simhost.Settings) {
		s.Hostname, s.DNSSuffix, s.Build = h.hostname, dns.Domain, cmp.Or(options.Build, s.Build)
		s.Addresses, s.DefaultRouteAddress = []string{h.Address}, h.Address
		s.Reach, s.Dial, s.CutConnections = h.lab.reach, h.dialLoopback, func() { h.Link().Cut() }
	})
	if h.lab.Network() == External && h.lab.options.Flavor != OpenShift {
		h.Sim.PreloadExternalNetwork()
	}
	if options.CloneOf != nil {
		if err := h.Sim.CopyFrom(options.CloneOf.Sim); err != nil {
			return err
		}
	}
	h.machine = &simMachine{Host: h.Sim}
	return nil
}

// reach is a simulated host's connection test. Its network holds only the lab.
func (l *Lab) reach(address string) error {
	if host, _, _ := net.SplitHostPort(address); host != l.Address {
		return fmt.Errorf("dial tcp %s: no route to host", address)
	}
	conn, err := net.DialTimeout("tcp", address, 10*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

// dialLoopback connects from the host's own address, by which a metadata server tells who asks.
func (h *Host) dialLoopback(ctx context.Context, address string) (net.Conn, error) {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return nil, fmt.Errorf("dial tcp %s: no route to host", address)
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(h.Sim.Settings().DefaultRouteAddress)}}
	return dialer.DialContext(ctx, "tcp", address)
}

func (m *simMachine) powerOn(context.Context) error             { m.PowerOn(); return nil }
func (m *simMachine) powerOff()                                 { m.PowerOff() }
func (m *simMachine) reboot()                                   { m.Reboot() }
func (m *simMachine) close()                                    { m.PowerOff() }
func (m *simMachine) dialSSH(client net.Conn) (net.Conn, error) { return m.DialSSH(client) }
func (m *simMachine) enter(open func() error) error             { return open() }

func (m *simMachine) lockFiles(paths []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, unlock := range m.unlocks {
		unlock()
	}
	m.unlocks = nil
	for _, path := range paths {
		m.unlocks = append(m.unlocks, m.LockFile(path))
	}
	return nil
}

func (m *simMachine) kill(_ context.Context, binary string) error {
	if m.Kill(binary) == 0 {
		return fmt.Errorf("%s is not running", binary)
	}
	return nil
}

// SetAddress moves a simulated host to another address, as DHCP might, and its
// DNS name with it. To swap two hosts, power both off and move one aside first.
func (h *Host) SetAddress(address string) error {
	if h.Sim == nil {
		return errors.New("only a simulated host can change its address")
	}
	h.Sim.Set(func(s *simhost.Settings) { s.Addresses, s.DefaultRouteAddress = []string{address}, address })
	h.lab.DNS.Set(h.DNSName, address)
	return h.updateLink(func() {
		_ = h.link.Set(link.Refusing)
		h.Address = address
		h.link = h.newLink()
	})
}

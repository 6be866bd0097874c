package link

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// listenPatiently rides out the moment in which a child process, forked but
// not yet running its binary, still holds the previous listener.
func listenPatiently(address netip.AddrPort) (*net.TCPListener, error) {
	deadline := time.Now().Add(5 * time.Second)
	for {
		listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// jam makes a listener ignore new connections, with no firewall: Linux drops
// SYN packets while the accept queue is full, and a backlog of 0 holds one.
func jam(listener *net.TCPListener) error {
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	var listenErr error
	if err := raw.Control(func(fd uintptr) { listenErr = syscall.Listen(int(fd), 0) }); err != nil {
		return err
	}
	// A failed dial means that a client has filled the queue already.
	if filler, err := net.DialTimeout("tcp4", listener.Addr().String(), time.Second); err == nil {
		_ = filler.Close()
	}
	return listenErr
}

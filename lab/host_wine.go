package lab

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/casement-project/casement/lab/wine"
)

type wineMachine struct {
	*wine.Host
	onPower func(on bool)
	stop    context.CancelFunc
	reboots chan struct{}
	watcher sync.WaitGroup
}

func (h *Host) createWine(ctx context.Context, options HostOptions) (err error) {
	config := wine.Config{
		Dir: filepath.Dir(h.Root), Hostname: h.hostname, Address: h.Address, Network: h.lab.network,
		UUID: string(uuid.NewUUID()), Build: int(options.Build),
	}
	if config.SSHD, err = Binary(ctx, sshdBinary); err != nil {
		return err
	}
	if h.lab.Network() != External {
		if config.HNS, err = Binary(ctx, hnsBinary); err != nil {
			return err
		}
	}
	if options.CloneOf != nil {
		config.From = options.CloneOf.Wine.Prefix()
	} else if config.From, err = wine.Template(ctx); err != nil {
		return err
	}
	if h.Wine, err = wine.New(ctx, config); err != nil {
		return err
	}
	running, stop := context.WithCancel(context.Background())
	m := &wineMachine{Host: h.Wine, onPower: h.powerChanged, stop: stop, reboots: make(chan struct{}, 1)}
	m.watcher.Go(func() { m.serveReboots(running) })
	if h.lab.Network() == Calico {
		m.watcher.Go(func() { h.playCalicoPod(running) })
	}
	h.machine = m
	return nil
}

// serveReboots power-cycles the host whenever the lab or a process on the host asks.
func (m *wineMachine) serveReboots(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.reboots:
		case <-time.After(250 * time.Millisecond):
			if !m.RebootDue() {
				continue
			}
		}
		m.powerOff()
		if err := m.powerOn(ctx); err != nil && ctx.Err() == nil {
			slog.Error("a Wine host did not come back from its reboot", "error", err)
		}
	}
}

func (m *wineMachine) powerOn(ctx context.Context) error {
	err := m.PowerOn(ctx)
	m.onPower(err == nil)
	return err
}

func (m *wineMachine) powerOff() {
	m.onPower(false)
	m.PowerOff()
}

func (m *wineMachine) reboot() {
	select {
	case m.reboots <- struct{}{}:
	default:
	}
}

func (m *wineMachine) close() {
	m.stop()
	m.watcher.Wait()
	m.Close()
}

func (m *wineMachine) dialSSH(net.Conn) (net.Conn, error) { return m.DialSSH() }
func (m *wineMachine) enter(open func() error) error      { return m.Enter(open) }
func (m *wineMachine) lockFiles(paths []string) error     { return m.LockFiles(paths) }

func (m *wineMachine) kill(ctx context.Context, binary string) error {
	if out, err := m.Run(ctx, "taskkill", "/f", "/im", binary); err != nil {
		return fmt.Errorf("taskkill: %w: %s", err, out)
	}
	return nil
}

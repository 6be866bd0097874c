package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/lab"
)

// memoryBudget is in MiB.
const memoryBudget = 200

// memory finds a configurator's peak, from an empty cache until every host has received a full-size payload.
func memory(ctx context.Context, o Options, r *Result) error {
	r.compares(fmt.Sprintf("configurator's peak with %d transfers at once", o.Hosts), "budget", "MiB")
	agent, err := shippedAgent(ctx)
	if err != nil {
		return err
	}
	// Hosts that wait for each other must not be taken for dead.
	flags := []string{agent, fmt.Sprint("--workers=", o.Hosts), "--ssh-timeout=" + patience.String()}
	for range o.Repeats {
		if err := inLab(ctx, o, lab.Sim, flags, func(g *rig) error { return g.transferAtOnce(o, r) }); err != nil {
			return err
		}
	}
	return nil
}

func (g *rig) transferAtOnce(o Options, r *Result) error {
	payload, err := g.releaseFullSize(true)
	if err != nil {
		return err
	}
	hosts, err := g.AddHosts(g.ctx, o.Hosts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(g.ctx)
	defer cancel()
	begun, received := newMeeting(o.Hosts), newMeeting(o.Hosts)
	for _, h := range hosts {
		h.Sim.Intercept(holdTransfer(ctx, begun, received))
	}
	err = r.profile(o, func() error {
		if err := g.Enroll(g.ctx, v1alpha1.DefaultPool, hosts...); err != nil {
			return err
		}
		_, err := receive(g.ctx, "the transfers", received.complete)
		return err
	})
	if err != nil {
		return err
	}
	_, peak, err := g.memoryOf(lab.Configurator)
	r.add(peak, memoryBudget)
	for _, download := range []*v1alpha1.Download{payload.Kubelet, payload.Containerd} {
		r.limit("downloads", float64(g.Downloads.Count(download.URL)), 1)
	}
	for _, h := range hosts {
		r.Details["sentMiB"] += float64(h.Link().BytesSent()) / mebibyte / float64(o.Repeats)
	}
	return err
}

// holdTransfer stalls a host's payload until every host's has begun. It then keeps the host from unpacking,
// which costs the configurator nothing and this machine many gigabytes.
func holdTransfer(ctx context.Context, begun, received *meeting) func(simhost.Change) error {
	var mu sync.Mutex
	var staging, uploading, uploaded bool
	return func(change simhost.Change) error {
		byAgent := len(change.By) > 1 && change.By[1] == "stage"
		bySSH := len(change.By) == 0 && strings.Contains(change.Target, hostfile.Directory)
		mu.Lock()
		staging = staging || byAgent
		payload := staging && bySSH && change.Kind == "write" && strings.HasSuffix(change.Target, ".part")
		if payload && !uploading {
			uploading = true
			begun.arrive()
		}
		unpacking := uploading && byAgent
		if unpacking && !uploaded {
			uploaded = true
			received.arrive()
		}
		mu.Unlock()
		if unpacking {
			<-ctx.Done()
			return errors.New("the benchmark is over")
		}
		if payload {
			_, err := receive(ctx, "the other hosts", begun.complete)
			return err
		}
		return nil
	}
}

// meeting closes complete once everybody has arrived.
type meeting struct {
	absent   sync.WaitGroup
	complete chan struct{}
}

func newMeeting(size int) *meeting {
	m := &meeting{complete: make(chan struct{})}
	m.absent.Add(size)
	go func() {
		m.absent.Wait()
		close(m.complete)
	}()
	return m
}

func (m *meeting) arrive() { m.absent.Done() }

package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

const (
	// otherPool runs another release than the default one.
	otherPool = "other"
	// aftermath is how long after an upgrade the watcher's CPU time still counts, for the Events and passes that trail it.
	aftermath = time.Second
)

// reaction upgrades one host by moving it out of the pool that holds the settled hosts, and again by moving it back.
func reaction(ctx context.Context, o Options, r *Result) error {
	if o.Hosts < 100 {
		return errors.New("--hosts must be at least 100")
	}
	few := o.Hosts / 100
	r.compares(fmt.Sprintf("watcher's CPU among %d hosts", o.Hosts), fmt.Sprintf("watcher's CPU among %d hosts", few), "s")
	// Seeded Nodes have no kubelet to renew their Leases.
	return inLabWith(ctx, o, lab.Options{NodeGracePeriod: patience}, func(g *rig) error {
		hosts, _, err := g.joinNew(2, 0)
		if err != nil {
			return err
		}
		payload, err := g.Publish(g.ctx, lab.Release{Build: otherPool})
		if err != nil {
			return err
		}
		if err := g.EditPool(g.ctx, otherPool, func(pool *v1alpha1.PoolSpec) { pool.Payload = payload }); err != nil {
			return err
		}
		// The second host stays in the other pool, since a pool that gains its first node or loses its last is planned anew.
		if err := g.moveAndUpgrade(hosts[1], otherPool); err != nil {
			return err
		}
		if r.Baseline.Samples, err = g.sampleUpgrades(hosts[0], 0, few, o.Repeats); err != nil {
			return err
		}
		r.Measured.Samples, err = g.sampleUpgrades(hosts[0], few, o.Hosts, o.Repeats)
		return err
	})
}

// sampleUpgrades seeds more hosts, and returns the watcher's CPU time for one upgrade, as the mean of a move and its return.
func (g *rig) sampleUpgrades(h *lab.Host, seeded, total, repeats int) (samples []float64, err error) {
	progress("reaction: seeding %d hosts", total-seeded)
	if err := g.seed(h, seeded, total); err != nil {
		return nil, err
	}
	// The first pair sends the payload and fills the watcher's caches, and is left out.
	for i := range repeats + 1 {
		progress("reaction: pair %d of %d", i+1, repeats+1)
		before, err := g.cpuOf(lab.Watcher)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(g.moveAndUpgrade(h, otherPool), g.moveAndUpgrade(h, v1alpha1.DefaultPool)); err != nil {
			return nil, err
		}
		after, err := g.cpuOf(lab.Watcher)
		if err != nil {
			return nil, err
		}
		samples = append(samples, (after-before)/2)
	}
	return samples[1:], g.checkAllReady(total + 1)
}

func (g *rig) moveAndUpgrade(h *lab.Host, pool string) error {
	var before v1alpha1.WindowsHost
	if err := g.Client.Get(g.ctx, client.ObjectKey{Name: h.DNSName}, &before); err != nil {
		return err
	}
	if err := g.Enroll(g.ctx, pool, h); err != nil {
		return err
	}
	defer time.Sleep(aftermath)
	return lab.Wait(g.ctx, func() error {
		var now v1alpha1.WindowsHost
		if err := g.Client.Get(g.ctx, client.ObjectKeyFromObject(&before), &now); err != nil {
			return err
		}
		if s := now.Status; s.Revision == before.Status.Revision || s.Task != nil || s.Phase != v1alpha1.PhaseReady {
			return errors.New(lab.Describe(&now))
		}
		return nil
	})
}

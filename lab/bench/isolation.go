package bench

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

// sampleGap spreads the samples over the waves in which silent hosts are tried again. Both sides keep it.
const sampleGap = 10 * time.Second

// isolation times healthy hosts alone, and then beside hosts that are stuck.
func isolation(ctx context.Context, o Options, r *Result) error {
	drains := max(o.Hosts/20, 1)
	r.compares(fmt.Sprintf("a join and an upgrade beside %d silent hosts, %d blocked drains and a hanging webhook", o.Hosts, drains),
		"the same alone", "s")
	return inLab(ctx, o, lab.Sim, nil, func(g *rig) error {
		// A control plane that is still starting, or an empty payload cache, would flatter the ratio.
		if _, err := g.joinAndUpgrade("warm-up"); err != nil {
			return err
		}
		alone, err := g.sampleHealthy("alone", o.Repeats)
		if err != nil {
			return err
		}
		trouble, err := g.makeTrouble(o.Hosts, drains)
		defer trouble.close()
		if err != nil {
			return err
		}
		// Until its first dial has failed, nothing tells a silent host from a healthy one.
		early, err := g.joinAndUpgrade("first-dials")
		if err != nil {
			return err
		}
		r.Details["secondsDuringFirstDials"] = early.total().Seconds()
		if err := trouble.await(); err != nil {
			return err
		}
		var beside []healthyTimes
		err = r.profile(o, func() (err error) { beside, err = g.sampleHealthy("beside", o.Repeats); return err })
		if err != nil {
			return err
		}
		for i := range o.Repeats {
			r.add(beside[i].total().Seconds(), alone[i].total().Seconds())
		}
		addMedians(r, "alone", alone)
		addMedians(r, "beside", beside)
		return trouble.await()
	})
}

type healthyTimes struct{ join, upgrade time.Duration }

func (t healthyTimes) total() time.Duration { return t.join + t.upgrade }

func addMedians(r *Result, side string, samples []healthyTimes) {
	var joins, upgrades []float64
	for _, sample := range samples {
		joins, upgrades = append(joins, sample.join.Seconds()), append(upgrades, sample.upgrade.Seconds())
	}
	r.Details["joinSeconds/"+side], r.Details["upgradeSeconds/"+side] = median(joins), median(upgrades)
}

func (g *rig) sampleHealthy(side string, count int) (samples []healthyTimes, err error) {
	for i := range count {
		if i > 0 {
			time.Sleep(sampleGap)
		}
		progress("isolation: %s, repeat %d of %d", side, i+1, count)
		sample, err := g.joinAndUpgrade(fmt.Sprint(side, "-", i))
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

// joinAndUpgrade takes a new host through both, in a pool of its own.
func (g *rig) joinAndUpgrade(pool string) (times healthyTimes, err error) {
	next, err := g.Publish(g.ctx, lab.Release{Build: "next"})
	if err != nil {
		return times, err
	}
	hosts, err := g.newPoolWithHosts(pool, 1, func(*v1alpha1.PoolSpec) {})
	if err != nil {
		return times, err
	}
	if times.join, err = g.timeNodes(hosts, lab.Serving, func() error { return g.Enroll(g.ctx, pool, hosts...) }); err != nil {
		return times, err
	}
	if err := g.awaitReady(hosts); err != nil {
		return times, err
	}
	wasCordoned := false
	servesAgain := func(node *corev1.Node) bool {
		wasCordoned = wasCordoned || node.Spec.Unschedulable
		return wasCordoned && lab.Serving(node)
	}
	times.upgrade, err = g.timeNodes(hosts, servesAgain, func() error {
		return g.EditPool(g.ctx, pool, func(spec *v1alpha1.PoolSpec) { spec.Payload = next })
	})
	if err != nil {
		return times, err
	}
	// A node that was rolled back serves again too.
	record, err := g.Record(g.ctx, hosts[0])
	if err == nil && record.Status.Failure != nil {
		err = fmt.Errorf("the upgrade failed: %s", lab.Describe(record))
	}
	return times, err
}

// newPoolWithHosts makes a pool, and hosts that are not yet listed.
func (g *rig) newPoolWithHosts(pool string, count int, edit func(*v1alpha1.PoolSpec)) ([]*lab.Host, error) {
	if err := g.EditPool(g.ctx, pool, edit); err != nil {
		return nil, err
	}
	return g.AddHosts(g.ctx, count)
}

func (g *rig) awaitReady(hosts []*lab.Host) error {
	return lab.Wait(g.ctx, func() error { return g.CheckReady(g.ctx, hosts...) })
}

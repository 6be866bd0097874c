package ssh

import (
	"testing"
	"time"

	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/services/configurator"
)

func TestSilentHostsHoldNoWorker(t *testing.T) {
	for name, silence := range map[string]link.State{"packets are dropped": link.Blackhole, "no banner is sent": link.Stalled} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(c *configurator.Config, _ *configurator.Deps) { c.SSHTimeout = 2 * patience })
			silent, healthy := r.newMachine(), r.newMachine()
			check(silent.link.Set(silence))
			for range 1000 {
				r.start(probe, silent.job())
			}
			r.succeeds(probe, healthy.job())
			r.eventually("no worker is busy", func() bool { return r.metric("busy_workers") == 0 })
			equal(r, "jobs that have ended", r.metric("jobs_total"), 1)
		})
	}
}

func TestAHostThatAnswersLateWaitsForAWorker(t *testing.T) {
	r := newRig(t, func(c *configurator.Config, _ *configurator.Deps) { c.Workers = 1 })
	late, busy := r.newMachine(), r.newMachine()
	check(late.link.Set(link.Stalled))
	release := busy.holdAgent()
	lateOutcome, busyOutcome := r.start(probe, late.job()), r.start(probe, busy.job())
	r.eventually("the second host has the worker", func() bool { return busy.verbs() == "probe" })

	check(late.link.Set(link.Up))
	r.eventually("the first host answers", func() bool { return late.link.BytesSent() > 0 })
	time.Sleep(time.Second)
	equal(r, "commands run with no worker", late.verbs(), "")
	release()
	r.expect(busyOutcome(), "")
	r.expect(lateOutcome(), "")
}

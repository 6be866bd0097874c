//go:build upgrade

package upgrade

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

func TestMain(m *testing.M) { labtest.Main(m, lab.Options{}) }

// scenario has the release bring a pool's hosts to some state, and returns what today's Casement must then do.
type scenario func(*pool) (afterUpgrade func())

// runScenarios gives each scenario a pool of its name, and upgrades once for all of them.
func runScenarios(e *labtest.Env, scenarios map[string]scenario) {
	old := release.Start(e)
	cordons := watchCordons(e)
	var pools []*pool
	for name := range scenarios {
		pools = append(pools, newPool(e, name, old, cordons))
	}
	runStage(e.T, "the release", pools, func(p *pool) { p.afterUpgrade = scenarios[p.Pool](p) })

	old.Stop()
	for _, p := range pools {
		p.T = e.T
		p.endHeldVerbs()
		p.remember()
	}
	upgraded := time.Now()
	old.Upgrade()
	// Once a new host has joined, today's watcher has judged every pool, and no status is the release's alone.
	e.Join(1)
	checkEventsKept(e, upgraded)

	runStage(e.T, "after the upgrade", pools, func(p *pool) {
		p.checkRevision()
		p.afterUpgrade()
		p.checkNodes()
	})
}

// runStage runs a subtest for each pool at once, and ends the test if one fails.
func runStage(t *testing.T, name string, pools []*pool, run func(*pool)) {
	t.Run(name, func(t *testing.T) {
		for _, p := range pools {
			t.Run(p.Pool, func(t *testing.T) {
				t.Parallel()
				p.T = t
				t.Cleanup(func() {
					if t.Failed() {
						t.Log(p.Diagnose(p.hosts...))
					}
				})
				run(p)
			})
		}
	})
	if t.Failed() {
		t.FailNow()
	}
}

func checkEventsKept(e *labtest.Env, upgraded time.Time) {
	e.T.Helper()
	conn, err := e.NATS.Connect(bus.Reader)
	e.Must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	e.Must(err)
	stream, err := js.Stream(e.Ctx, bus.EventsStream)
	e.Must(err)
	state := stream.CachedInfo().State
	if state.FirstSeq != 1 || !state.FirstTime.Before(upgraded) {
		e.T.Errorf("the release's events are lost: the first is number %d, from %s", state.FirstSeq, state.FirstTime)
	}
}

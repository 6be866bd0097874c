package controller

import (
	"context"

	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// reconcileTestPods starts the test pods and dry runs that are due, and queues a fleet pass when a dry run has a new answer.
func (c *Controller) reconcileTestPods(ctx context.Context) {
	p := c.pass.Load()
	if p == nil {
		return
	}
	c.wakeAt(testPodsKey, c.TestPods.Sync(ctx, c.index.activeHosts(), p.view, c.Now()))
	targets := map[string]*pools.Target{}
	for name, target := range p.view.Pools {
		targets[name] = new(*target)
	}
	c.TestPods.NoteAdmission(targets)
	for name, target := range targets {
		if target.Admission != p.view.Pools[name].Admission {
			c.WakeFleet()
		}
	}
}

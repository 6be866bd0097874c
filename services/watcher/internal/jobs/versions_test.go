package jobs

import (
	"testing"
	"time"

	"github.com/casement-project/casement/internal/bus"
)

func TestAVersionMismatchShowsOnlyWhileNoGoodWorkerServesTheQueue(t *testing.T) {
	var v Versions
	changes := 0
	v.Notify(func() { changes++ })
	east, start := bus.Configurator("east"), time.Now()
	for _, c := range []struct {
		second   time.Duration
		protocol uint32
		shown    bool
	}{
		{0, 0, false}, {2, bus.Protocol, false}, {6, 0, false}, // A rolling update.
		{12, bus.Protocol + 1, true}, {13, bus.Protocol, false},
		{14, 0, false}, {100, 0, false}, {106, 0, true},
	} {
		now := start.Add(c.second * time.Second)
		if refused := v.check(east, c.protocol, now).Found(); refused != (c.protocol != bus.Protocol) {
			t.Errorf("at %d s: refused is %t", c.second, refused)
		}
		if v.Fault(east, now).Found() != c.shown || v.Fault(bus.Configurator("west"), now).Found() {
			t.Errorf("at %d s: the fault is %v", c.second, v.Fault(east, now))
		}
	}
	if fault := v.Fault(east, start.Add(time.Hour)); fault.Found() || changes != 3 {
		t.Errorf("an hour after the worker stopped the fault is %v, after %d changes", fault, changes)
	}
}

package modeltest

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// joined returns a settled fleet, listed by DNS name, that has suffered nothing.
func joined(t *testing.T, count int) *world {
	t.Parallel()
	w := newWorld(t, 1, count)
	w.list(w.machines...)
	w.settle()
	return w
}

func (w *world) list(machines ...*machine) {
	set := map[string]string{}
	for _, m := range machines {
		set[m.dnsName()] = goodEntry
	}
	w.edit(set)
}

func (w *world) settle() {
	w.t.Helper()
	w.tick(0)
	w.until("a settled fleet", w.settled)
	w.runScheduler()
}

func (w *world) status(key string) v1alpha1.HostStatus {
	if w.hosts[key] == nil {
		return v1alpha1.HostStatus{}
	}
	return w.hosts[key].Status
}

func (w *world) await(key string, code reason.Code) {
	w.t.Helper()
	w.until(key+" shows "+string(code), func() bool { return w.status(key).Reason == code })
}

// shows fails the test unless the host has this reason now.
func (w *world) shows(key string, code reason.Code) {
	w.t.Helper()
	if got := w.status(key).Reason; got != code {
		w.fatalf("%s shows %q, want %q", key, got, code)
	}
}

func (w *world) suffered(m *machine, want ...string) {
	w.t.Helper()
	if !slices.Equal(m.suffered, want) {
		w.fatalf("%s suffered %q, want %q", m.name, m.suffered, want)
	}
}

func (w *world) unharmed(machines ...*machine) {
	w.t.Helper()
	for _, m := range machines {
		w.suffered(m)
	}
}

// restore puts back hosts with new UIDs and no status.
func (w *world) restore() {
	w.logf("a backup is restored")
	for name, h := range w.hosts {
		h = h.DeepCopy()
		h.UID, h.Status = types.UID(w.id()), v1alpha1.HostStatus{}
		w.hosts[name] = h
	}
	for _, pool := range w.pools {
		pool.Status = v1alpha1.PoolStatus{}
	}
}

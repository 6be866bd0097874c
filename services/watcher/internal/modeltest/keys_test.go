package modeltest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// loginField is the first of the assignment's keys that the machine accepts, or empty.
func (m *machine) loginField(a *casementv1.HostAssignment) string {
	for _, field := range append([]string{a.GetKey()}, a.GetFormerKeys()...) {
		if slices.Contains(m.authorized, field) {
			return field
		}
	}
	return ""
}

// rotateKey plays the configurator's rotation, which may be cut short once the new key is there.
func (m *machine) rotateKey(w *world, verb v1alpha1.Verb, a *casementv1.HostAssignment, o *casementv1.Outcome) {
	o.LoginField = m.loginField(a)
	rotates := verb == v1alpha1.VerbProbe || verb == v1alpha1.VerbStage || verb == v1alpha1.VerbActivate
	if !rotates || !a.GetRotateKey() || o.GetFailure() != nil || m.identity == nil {
		return
	}
	if o.GetLoginField() != a.GetKey() {
		m.authorized, o.LoginField = append(m.authorized, a.GetKey()), a.GetKey()
		if w.unlucky() {
			o.Failure = failure(reason.ConnectionLost)
			return
		}
	}
	m.authorized = slices.DeleteFunc(m.authorized, func(field string) bool { return slices.Contains(a.GetFormerKeys(), field) })
	o.FormerKeysRetired = true
}

func (w *world) awaitOnlyKey(field string, recorded ...string) {
	w.t.Helper()
	w.until("every host has only "+field, func() bool {
		return w.settled() && !slices.ContainsFunc(w.machines, func(m *machine) bool {
			return !slices.Equal(m.authorized, []string{field}) || !slices.Equal(w.status(m.dnsName()).SSHKeys, recorded)
		})
	})
}

func TestNoOrderOfKeyChangesAndLostOutcomesLocksCasementOutOrLeavesAKey(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, 2)
			w.list(w.machines...)
			w.settle()
			w.awaitOnlyKey(v1alpha1.PrivateKeyField)
			suffered := len(w.machines[0].suffered)
			w.flaky = 0.3
			for range 8 {
				key := []string{"", "a.pem", "b.pem", "c.pem"}[w.rand.IntN(4)]
				w.editPool(func(p *v1alpha1.PoolSpec) { p.SSH.Key = key })
				w.pass(time.Duration(w.rand.IntN(3000)) * time.Millisecond)
			}
			w.flaky = 0
			w.editPool(func(p *v1alpha1.PoolSpec) { p.SSH.Key = "last.pem" })
			w.awaitOnlyKey("last.pem", "last.pem")
			w.editPool(func(p *v1alpha1.PoolSpec) { p.SSH.Key = "" })
			w.awaitOnlyKey(v1alpha1.PrivateKeyField)
			if len(w.machines[0].suffered) != suffered {
				w.fatalf("a change of key cost %v", w.machines[0].suffered[suffered:])
			}
		})
	}
}

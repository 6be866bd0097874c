package modeltest

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestNoHostIsTouchedOnAnUnsupportedClusterUntilItIsChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 1)
	m := w.machines[0]
	w.cluster.AllowsEveryone = true
	w.list(m)
	w.pass(time.Hour)
	w.shows(m.dnsName(), reason.ClusterUnsupported)
	if got := w.pool().Status.Reason; got != reason.ClusterUnsupported || m.identity != nil {
		w.fatalf("the pool shows %q, and the host has identity %v", got, m.identity)
	}
	w.cluster.AllowsEveryone = false
	w.settle()
}

func TestAPoolInServiceOnAnUnsupportedClusterKeepsItsRevisionAndStillUpgrades(t *testing.T) {
	w := joined(t, 2)
	before := w.pool().Status.Revision
	w.cluster.AllowsEveryone = true
	w.pass(time.Hour)
	w.unharmed(w.machines...)
	if s := w.pool().Status; s.Reason != reason.ClusterUnsupported || s.Revision != before {
		w.fatalf("the pool shows %q at revision %s", s.Reason, s.Revision)
	}
	w.release("next")
	w.settle()
	w.suffered(w.machines[0], "cordon for Upgrade")
}

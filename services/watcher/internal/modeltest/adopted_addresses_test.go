package modeltest

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestAnAdoptedNodesAddressesAreRecordedOnce(t *testing.T) {
	w := underWMCO(t, 1, 1)
	m := w.machines[0]
	add := func(address string) {
		n := w.nodes[m.name].DeepCopy()
		n.Status.Addresses = append(n.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: address})
		w.nodes[m.name] = n
	}
	add("203.0.113.1")
	w.startMigration(m)
	w.awaitStage(m, v1alpha1.MigrationMoved)
	add("203.0.113.2")
	w.pass(time.Minute)
	if got := w.status(m.dnsName()).AdoptedAddresses; !slices.Equal(got, []string{m.ip, "203.0.113.1"}) {
		w.fatalf("recorded %q", got)
	}
}

package modeltest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

func TestTimeAloneNeverEndsAWaitForAnUnidentifiedEntry(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.edit(map[string]string{"typo.corp.test": goodEntry}, m.dnsName())
	w.pass(48 * time.Hour)
	w.shows(m.dnsName(), reason.AwaitingIdentification)
	w.unharmed(m)

	w.ask(m.dnsName(), v1alpha1.ActionConfirmRemoval, "yes")
	w.until("the removal", func() bool { return w.hosts[m.dnsName()] == nil })
	w.suffered(m, "cordon for Remove", "cleaning", "node deletion")
}

func TestAnEntryThatFailedEarlierHoldsUpNoRemoval(t *testing.T) {
	w := joined(t, 1)
	w.edit(map[string]string{"dead.corp.test": goodEntry})
	w.await("dead.corp.test", reason.DNSFailure)
	w.edit(nil, w.machines[0].dnsName())
	w.until("the removal", func() bool { return len(w.nodes) == 0 })
}

func TestAddingTheNewAddressJustBeforeDeletingTheOldKeepsTheNode(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.edit(map[string]string{m.ip: goodEntry})
	w.runWatcher()
	w.now = w.now.Add(time.Second)
	w.edit(nil, m.dnsName())
	w.runWatcher()
	w.settle()
	w.unharmed(m)
}

func TestARewrittenEntryKeepsItsLabelsTaintsAndMaintenance(t *testing.T) {
	w := joined(t, 2)
	m := w.machines[0]
	taint := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	spec := &w.hosts[m.dnsName()].Spec
	spec.Labels, spec.Taints = map[string]string{"rack": "7"}, []corev1.Taint{taint}
	w.ask(m.dnsName(), v1alpha1.ActionMaintenance, "3h")
	w.pass(time.Minute)

	w.edit(map[string]string{m.ip: goodEntry}, m.dnsName())
	w.pass(time.Hour)
	if n := w.nodes[m.name]; w.hosts[m.dnsName()] != nil || n.Labels["rack"] != "7" || !slices.Contains(n.Spec.Taints, taint) || !n.Spec.Unschedulable {
		w.fatalf("after the rewrite the node has labels %v and spec %v", n.Labels, n.Spec)
	}
	w.pass(2 * time.Hour)
	w.settle()
}

func TestAConfirmationEndsWithTheRemovalThatItWasGivenFor(t *testing.T) {
	w := joined(t, 3)
	w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Removal.MaxConcurrent = 1 })
	for _, m := range w.machines {
		w.pinned[m.name] = true
		w.edit(nil, m.dnsName())
	}
	w.await(w.machines[0].dnsName(), reason.AwaitingConfirmation)
	w.confirmRemovals()
	w.pass(time.Minute)
	w.list(w.machines...)
	w.settle()

	w.pinned = map[string]bool{}
	for _, m := range w.machines {
		w.edit(nil, m.dnsName())
	}
	w.pass(time.Minute)
	for _, m := range w.machines {
		w.shows(m.dnsName(), reason.AwaitingConfirmation)
	}
}

func TestTheRemovalGuardCountsWhatWentWithinTenMinutes(t *testing.T) {
	w := joined(t, 6)
	remove := func(i int) string {
		w.edit(nil, w.machines[i].dnsName())
		return w.machines[i].dnsName()
	}
	for i := range 2 {
		remove(i)
		w.settle()
	}
	third := remove(2)
	w.pass(3 * time.Hour)
	w.shows(third, reason.AwaitingConfirmation)
	w.unharmed(w.machines[2])

	w.ask(third, v1alpha1.ActionConfirmRemoval, "yes")
	w.settle()
	w.pass(11 * time.Minute)
	remove(3)
	remove(4)
	w.settle()
}

func TestTheRemovalGuardNeedsBothLimitsPassed(t *testing.T) {
	for name, c := range map[string]struct {
		hosts, removed int
		guard          v1alpha1.Removal
		held           bool
	}{
		"the only one":          {hosts: 1, removed: 1},
		"two of three":          {hosts: 3, removed: 2},
		"two of two":            {hosts: 2, removed: 2, held: true},
		"ten of forty":          {hosts: 40, removed: 10},
		"eleven of forty":       {hosts: 40, removed: 11, held: true},
		"within the pool's own": {hosts: 40, removed: 11, guard: v1alpha1.Removal{MaxPercent: new(int32(50))}},
		"exactly a third":       {hosts: 9, removed: 3},
		"more than a third":     {hosts: 8, removed: 3, held: true},
		"turned off":            {hosts: 4, removed: 4, guard: v1alpha1.Removal{MaxPercent: new(int32(100))}},
		"confirm every removal": {hosts: 9, removed: 1, guard: v1alpha1.Removal{MaxHosts: new(int32(0)), MaxPercent: new(int32(0))}, held: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := joined(t, c.hosts)
			w.editPool(func(spec *v1alpha1.PoolSpec) { spec.Removal = c.guard })
			for _, m := range w.machines[:c.removed] {
				w.edit(nil, m.dnsName())
			}
			w.pass(time.Hour)
			if want := map[bool]int{true: c.hosts, false: c.hosts - c.removed}[c.held]; len(w.nodes) != want {
				w.fatalf("%d nodes are left, want %d", len(w.nodes), want)
			}
		})
	}
}

func TestAnEntryRestoredAtAnyStepOfItsRemovalEndsWithAReadyNode(t *testing.T) {
	for ticks := range 10 {
		t.Run("", func(t *testing.T) {
			w := joined(t, 1)
			w.edit(nil, w.machines[0].dnsName())
			for range ticks {
				w.tick(time.Second)
			}
			w.list(w.machines...)
			w.settle()
		})
	}
}

func TestARestoreWithoutStatusInMidRolloutDrainsOnlyHostsThatAreBehind(t *testing.T) {
	w := joined(t, 3)
	w.release("next")
	w.until("the canary", func() bool { return w.status(w.machines[0].dnsName()).UpgradedAt != nil })
	w.restore()
	w.settle()
	for _, m := range w.machines {
		w.suffered(m, "cordon for Upgrade")
	}
}

func TestAnEntryDeletedWhileItsStatusWasLostIsStillRemovedProperly(t *testing.T) {
	w := joined(t, 2)
	w.restore()
	w.edit(nil, w.machines[0].dnsName())
	w.settle()
	w.suffered(w.machines[0], "cordon for Remove", "cleaning", "node deletion")
	w.unharmed(w.machines[1])
}

func TestAnOlderStatusFromAnyStepOfAnUpgradeDrainsNothingAgain(t *testing.T) {
	for ticks := range 14 {
		t.Run("", func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			w.release("next")
			for range ticks {
				w.tick(time.Second)
			}
			backup := w.hosts[m.dnsName()].DeepCopy()
			w.settle()

			m.suffered, w.hosts[m.dnsName()] = nil, backup
			w.restartWatcher()
			w.settle()
			w.pass(time.Hour)
			w.unharmed(m)
		})
	}
}

func TestAnOlderStatusFromAnyStepOfAJoinStillEndsWithANode(t *testing.T) {
	for ticks := 1; ticks < 9; ticks++ {
		t.Run("", func(t *testing.T) {
			w := newWorld(t, 1, 1)
			m := w.machines[0]
			w.list(m)
			for range ticks {
				w.tick(time.Second)
			}
			backup := w.hosts[m.dnsName()].DeepCopy()
			w.settle()

			w.hosts[m.dnsName()] = backup
			delete(w.nodes, m.name)
			w.restartWatcher()
			w.settle()
		})
	}
}

func TestAHostAheadOfARestoredPoolWaitsForAPerson(t *testing.T) {
	for _, keepStatus := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			w := joined(t, 1)
			m := w.machines[0]
			hosts, spec := maps.Clone(w.hosts), w.pool().Spec
			hosts[m.dnsName()] = hosts[m.dnsName()].DeepCopy()
			w.release("next")
			w.settle()

			m.suffered, w.hosts = nil, hosts
			w.pool().Spec = spec
			if !keepStatus {
				w.restore()
			}
			w.pass(time.Hour)
			w.shows(m.dnsName(), reason.HostAhead)
			w.unharmed(m)

			w.ask(m.dnsName(), v1alpha1.ActionReconfigure, "now")
			w.settle()
			w.suffered(m, "cordon for Upgrade")
		})
	}
}

func TestALostStatusDoesNotLetAnotherMachineInUnderAKnownEntry(t *testing.T) {
	w := joined(t, 1)
	first, stranger := w.machines[0], w.addMachine("win-9")
	w.restore()
	w.dns[first.dnsName()] = stranger
	w.await(first.dnsName(), reason.HostKeyChanged)
	w.pass(time.Hour)
	if stranger.identity != nil || w.status(first.dnsName()).OfferedHostKey != nodes.Fingerprint(stranger.key) {
		w.fatalf("the stranger was given work, or its key is not shown")
	}

	w.dns[first.dnsName()] = first
	w.settle()
	w.unharmed(first)
}

func TestARebuiltMachineReplacesItsDeadNodeOnceItIsTrusted(t *testing.T) {
	w := joined(t, 1)
	old := w.machines[0]
	rebuilt, uid := w.addMachine(old.name), w.nodes[old.name].UID
	old.off, w.dns[old.dnsName()] = true, rebuilt
	w.await(old.dnsName(), reason.HostKeyChanged)

	w.ask(old.dnsName(), v1alpha1.ActionTrust, nodes.Fingerprint(newKey("not this one")))
	w.pass(time.Hour)
	w.shows(old.dnsName(), reason.HostKeyChanged)

	w.ask(old.dnsName(), v1alpha1.ActionTrust, nodes.Fingerprint(rebuilt.key))
	w.until("the new node", func() bool { return w.status(old.dnsName()).Phase == v1alpha1.PhaseReady })
	if w.nodes[old.name].UID == uid || w.machineOf(old.name) != rebuilt {
		w.fatalf("the Node is still the old machine's")
	}
}

func TestTrustingTwoMachinesThatSwappedAddressesKeepsBothNodes(t *testing.T) {
	w := joined(t, 2)
	a, b := w.machines[0], w.machines[1]
	w.dns[a.dnsName()], w.dns[b.dnsName()] = b, a
	for _, m := range w.machines {
		w.await(m.dnsName(), reason.HostKeyChanged)
		w.ask(m.dnsName(), v1alpha1.ActionTrust, w.status(m.dnsName()).OfferedHostKey)
	}
	w.until("the entries to follow the machines", func() bool {
		return w.status(a.dnsName()).NodeName == b.name && w.status(b.dnsName()).NodeName == a.name && w.settled()
	})
	w.unharmed(a, b)
}

func TestAHostOfAnotherClusterIsLeftAlone(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	m.identity.ClusterId = "another"
	delete(w.nodes, m.name)
	w.restore()
	w.await(m.dnsName(), reason.ForeignCluster)
	w.edit(nil, m.dnsName())
	w.until("the entry to go", func() bool { return len(w.hosts) == 0 })
	w.unharmed(m)
}

func TestAMissingPoolFreezesItsHosts(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	w.edit(map[string]string{m.dnsName(): goodEntry + "\npool=absent"})
	w.await(m.dnsName(), reason.PoolMissing)
	if s := w.status(m.dnsName()); s.Phase != v1alpha1.PhaseReady || !strings.Contains(s.Message, "absent") {
		w.fatalf("want a Ready host whose message names the pool")
	}
	w.edit(nil, m.dnsName())
	w.pass(time.Hour)
	w.unharmed(m)
}

func TestACertificateThatExpiredWhileTheHostWasOffIsReplaced(t *testing.T) {
	w := joined(t, 1)
	m := w.machines[0]
	m.off = true
	w.pass(time.Hour)
	w.now = w.now.AddDate(2, 0, 0)
	m.powerOn(w.now)
	w.settle()
	w.unharmed(m)
}

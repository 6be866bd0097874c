package modeltest

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// cloudState is what the Machine API has of a machine.
type cloudState int

const (
	notAMachine cloudState = iota
	provisioned
	destroyed
)

func (m *machine) machineHostName() string { return inventory.MachineHostName(m.name) }

// provision makes a machine a Machine. Only the Machine API may ever remove it.
func (w *world) provision(m *machine) *machine {
	w.logf("Machine %s is provisioned", m.name)
	m.cloud, m.protected = provisioned, true
	return m
}

// destroy is the Machine API's deletion, of the instance and of its Node.
func (w *world) destroy(m *machine) {
	w.logf("Machine %s is deleted", m.name)
	m.cloud, m.off, m.bootsAt = destroyed, true, time.Time{}
	m.wipe()
	delete(w.nodes, m.name)
}

// machineSource plays package machineapi.
type machineSource struct {
	w     *world
	hosts source.Hosts
}

func (s *machineSource) state() (all []string) {
	for _, m := range s.w.machines {
		if m.cloud != notAMachine {
			all = append(all, fmt.Sprint(m.name, m.cloud, m.hadNode))
		}
	}
	return all
}

func (s *machineSource) Sync(_ context.Context, now time.Time) (report source.Report, _ error) {
	annotate := func(h *v1alpha1.WindowsHost, key, value string) {
		if h.Annotations[key] == "" {
			after := h.DeepCopy()
			after.Annotations[key] = value
			report.Changes = append(report.Changes, source.Change{Before: h, After: after})
		}
	}
	for _, m := range s.w.machines {
		switch h := s.hosts.Get(m.machineHostName()); {
		case m.cloud == provisioned && h == nil:
			report.Changes = append(report.Changes, source.Change{After: hostOfMachine(m)})
		case m.cloud == provisioned && m.hadNode:
			annotate(h, v1alpha1.AnnotationOwnerNode, m.name)
		case m.cloud == destroyed && h != nil:
			annotate(h, v1alpha1.AnnotationUnlistedAt, now.Format(time.RFC3339Nano))
		}
	}
	return report, nil
}

func hostOfMachine(m *machine) *v1alpha1.WindowsHost {
	h := &v1alpha1.WindowsHost{
		ObjectMeta: metav1.ObjectMeta{
			Name: m.machineHostName(), Labels: map[string]string{v1alpha1.LabelSource: v1alpha1.SourceMachine},
			Annotations: map[string]string{v1alpha1.AnnotationOwner: "Machine/" + m.name},
		},
		Spec: v1alpha1.HostSpec{Address: m.ip, User: "Administrator"},
	}
	if m.hadNode {
		h.Annotations[v1alpha1.AnnotationOwnerNode] = m.name
	}
	return h
}

func withMachines(t *testing.T, count int) *world {
	t.Parallel()
	w := newWorld(t, 1, count)
	for _, m := range w.machines {
		w.provision(m)
	}
	return w
}

func TestAMachineThatNeverAnswersShowsItsFaultWhenItsFirstBootIsOver(t *testing.T) {
	w := withMachines(t, 1)
	m := w.machines[0]
	m.off = true
	w.pass(29 * time.Minute)
	w.shows(m.machineHostName(), reason.FirstBoot)
	w.pass(time.Minute + 20*time.Second)
	w.shows(m.machineHostName(), reason.Unreachable)
}

func TestAMachineThatIsDeletedAtAnyStepOfAnUpgradeFreesItsSlot(t *testing.T) {
	for ticks := range 20 {
		t.Run("", func(t *testing.T) {
			w := withMachines(t, 2)
			w.settle()
			w.release("next")
			for range ticks {
				w.tick(time.Second)
			}
			w.destroy(w.machines[0])
			w.settle()
		})
	}
}

func TestAMachineWhoseNodeIsDeletedIsLeftAloneAndHoldsUpNoRollout(t *testing.T) {
	w := withMachines(t, 2)
	w.settle()
	alone, other := w.machines[0], w.machines[1]
	delete(w.nodes, alone.name)
	w.release("next")
	w.pass(time.Hour)
	w.shows(alone.machineHostName(), reason.MachineNodeMissing)
	w.unharmed(alone)
	if w.nodes[alone.name] != nil || other.plan.GetRevision() != w.target().RevisionName() {
		w.fatalf("the Node is back, or the other Machine was not upgraded")
	}
}

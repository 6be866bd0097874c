package machineapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// stuckMachine is a Windows Machine that should have an address by now, or has failed without becoming a host.
type stuckMachine struct {
	Machine *machinev1.Machine
	Pool    string
	Message string
}

type stuckMachines struct {
	Stuck []stuckMachine
	// Wake is when the next Machine will count as stuck; zero for never.
	Wake time.Time
}

func (w *world) stuck(timeout time.Duration) (r stuckMachines) {
	for _, m := range w.machines {
		if m.DeletionTimestamp != nil || w.hostOf(m) != nil || addressOf(m) != "" && !failed(m) {
			continue
		}
		if due := m.CreationTimestamp.Add(timeout); w.now.Before(due) && !failed(m) {
			if r.Wake.IsZero() || due.Before(r.Wake) {
				r.Wake = due
			}
			continue
		}
		phase := cmp.Or(ptr.Deref(m.Status.Phase, ""), "not set")
		message := fmt.Sprintf("Machine %s has no usable address, and its phase is %s", m.Name, phase)
		if cause := causeOf(m); cause != "" {
			message += ": " + cause
		}
		pool, _, _ := placeOf(m)
		r.Stuck = append(r.Stuck, stuckMachine{Machine: m, Pool: pool, Message: text.Line(message, 600)})
	}
	slices.SortFunc(r.Stuck, func(a, b stuckMachine) int { return strings.Compare(a.Machine.Name, b.Machine.Name) })
	return r
}

// causeOf is what the Machine's provider has to say.
func causeOf(m *machinev1.Machine) string {
	cause := ptr.Deref(m.Status.ErrorMessage, "")
	for _, c := range m.Status.Conditions {
		if c.Type == machinev1.InstanceExistsCondition && c.Status != corev1.ConditionTrue {
			cause = cmp.Or(cause, c.Message)
		}
	}
	return cause
}

func (r stuckMachines) report() source.Report {
	report := source.Report{Notices: map[string]reason.Finding{}, Wake: r.Wake}
	byPool := map[string][]stuckMachine{}
	for _, s := range r.Stuck {
		byPool[s.Pool] = append(byPool[s.Pool], s)
		report.Stuck = append(report.Stuck, source.Stuck{Name: s.Machine.Name, Pool: s.Pool, Created: s.Machine.CreationTimestamp.Time})
	}
	for pool, stuck := range byPool {
		report.Notices[pool] = notice(stuck)
	}
	return report
}

// notice sums up one pool's stuck Machines.
func notice(stuck []stuckMachine) reason.Finding {
	if len(stuck) == 1 {
		return reason.MachineNoAddress.Findingf("%s", stuck[0].Message)
	}
	return reason.MachineNoAddress.Findingf("%d Machines are stuck; %s", len(stuck), stuck[0].Message)
}

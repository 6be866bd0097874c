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
)

// Stuck is a Windows Machine that should have an address by now, or has failed without becoming a host.
type Stuck struct {
	Machine *machinev1.Machine
	Pool    string
	Message string
}

func (w *world) stuck(timeout time.Duration) (r Report) {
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
		message := fmt.Sprintf("Machine %s has no usable address, and its phase is %s", m.Name, cmp.Or(ptr.Deref(m.Status.Phase, ""), "not set"))
		if cause := causeOf(m); cause != "" {
			message += ": " + cause
		}
		pool, _, _ := placeOf(m)
		r.Stuck = append(r.Stuck, Stuck{m, pool, text.Line(message, 600)})
	}
	slices.SortFunc(r.Stuck, func(a, b Stuck) int { return strings.Compare(a.Machine.Name, b.Machine.Name) })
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

// Notice sums up a pool's stuck Machines.
func Notice(stuck []Stuck, pool string) reason.Finding {
	own := slices.DeleteFunc(slices.Clone(stuck), func(s Stuck) bool { return s.Pool != pool })
	switch len(own) {
	case 0:
		return reason.Finding{}
	case 1:
		return reason.MachineNoAddress.Findingf("%s", own[0].Message)
	}
	return reason.MachineNoAddress.Findingf("%d Machines are stuck; %s", len(own), own[0].Message)
}

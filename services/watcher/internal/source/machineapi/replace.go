package machineapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// replacements returns the Machines to delete now and, by name, why others that must be replaced wait.
// No such message holds a figure that changes during the wait, so that each is reported once.
func (w *world) replacements() (replace []*machinev1.Machine, holds map[string]string) {
	holds = map[string]string{}
	going := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		m := w.machines[name]
		if !w.mayReplace || m.DeletionTimestamp != nil || !w.lockedOut(w.hostOf(m)) {
			continue
		}
		if obstacle := w.obstacle(m, going); obstacle != "" {
			holds[name] = fmt.Sprintf("Machine %s accepts only an SSH key that Casement no longer has, and is not replaced because %s",
				name, obstacle)
			continue
		}
		replace = append(replace, m)
		going[name] = true
	}
	return replace, holds
}

// lockedOut needs both a key that is gone and a host that refuses: a refusal alone may be anything.
// Other sites have keys of their own, which the watcher does not see.
func (w *world) lockedOut(h *v1alpha1.WindowsHost) bool {
	if h == nil || h.SiteName() != v1alpha1.DefaultSite || h.Status.Retry == nil || h.Status.Retry.Reason != reason.KeyRefused {
		return false
	}
	return w.keyIsGone(h)
}

// keyIsGone reports whether the key Secret lacks the key that the host was last known to accept.
func (w *world) keyIsGone(h *v1alpha1.WindowsHost) bool {
	has := cmp.Or(ptr.Deref(h.Status.Facts, v1alpha1.Facts{}).LoginKey, h.Annotations[v1alpha1.AnnotationMachineKey])
	return has != "" && has != w.keys.fingerprint && has != w.keys.previous && !w.keys.previousUnreadable &&
		!w.keys.mayHold(has, h.Status.SSHKeys)
}

// obstacle is empty if the Machine may be deleted now.
func (w *world) obstacle(m *machinev1.Machine, going map[string]bool) string {
	set := w.setOf(m)
	if set == nil {
		return "no MachineSet would make another"
	}
	replicas := int(ptr.Deref(set.Spec.Replicas, 1))
	given := cmp.Or(set.Annotations[v1alpha1.MachineSetMaxUnhealthy], "1")
	limit, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(given)), replicas, true)
	switch {
	case err != nil || limit < 0:
		return fmt.Sprintf("the annotation %s of MachineSet %s is not a number or a percentage", v1alpha1.MachineSetMaxUnhealthy, set.Name)
	case limit == 0:
		return fmt.Sprintf("the annotation %s of MachineSet %s allows none", v1alpha1.MachineSetMaxUnhealthy, set.Name)
	case !w.mayHaveServed(m):
		return "" // Nothing is lost.
	case set.Annotations[v1alpha1.MachineSetMaxUnhealthy] == "" && !confirmed(w.hostOf(m)):
		return "nobody has confirmed that"
	case w.unhealthyWithout(m, set, going) > limit:
		return fmt.Sprintf("MachineSet %s would have more unhealthy Machines than its maxUnhealthy of %s", set.Name, given)
	}
	return ""
}

// mayHaveServed does not rest on the nodeRef alone, which is set late and lost with the Machine's status.
func (w *world) mayHaveServed(m *machinev1.Machine) bool {
	h := w.hostOf(m)
	return m.Status.NodeRef != nil || h.Owner().Node != "" || h.Status.Revision != "" || migration.MayHaveServed(h)
}

func confirmed(h *v1alpha1.WindowsHost) bool {
	_, asked := h.Asked(v1alpha1.ActionConfirmReplacement)
	return asked
}

// unhealthyWithout counts the Machines that the set would be short of, were m deleted too.
func (w *world) unhealthyWithout(m *machinev1.Machine, set *machinev1.MachineSet, going map[string]bool) int {
	live, healthyOthers := 0, 0
	for _, other := range w.machines {
		if other.DeletionTimestamp != nil || w.setOf(other) != set {
			continue
		}
		live++
		if other != m && !going[other.Name] && w.healthy(other) {
			healthyOthers++
		}
	}
	return max(int(ptr.Deref(set.Spec.Replicas, 1)), live) - healthyOthers
}

func (w *world) setOf(m *machinev1.Machine) *machinev1.MachineSet {
	if owner := metav1.GetControllerOf(m); owner != nil {
		if set := w.sets[owner.Name]; set != nil && set.UID == owner.UID && set.DeletionTimestamp == nil {
			return set
		}
	}
	return nil
}

func (w *world) healthy(m *machinev1.Machine) bool {
	if m.Status.NodeRef == nil {
		return false
	}
	n := w.nodes[m.Status.NodeRef.Name]
	return nodes.Ready(n) && !nodes.Joining(n) && !n.Spec.Unschedulable
}

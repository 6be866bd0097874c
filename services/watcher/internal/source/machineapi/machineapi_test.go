package machineapi

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/migration"
)

// lockedOutSet is four Ready Machines that accept only a key that is gone.
func lockedOutSet(maxUnhealthy string) *world {
	set := &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: "set", UID: "set", Annotations: map[string]string{v1alpha1.MachineSetMaxUnhealthy: maxUnhealthy},
		},
		Spec: machinev1.MachineSetSpec{Replicas: new(int32(4))},
	}
	w := &world{
		keys: keys{fingerprint: "new"}, mayReplace: true, sets: map[string]*machinev1.MachineSet{set.Name: set},
		machines: map[string]*machinev1.Machine{}, hosts: map[string]*v1alpha1.WindowsHost{}, nodes: map[string]*corev1.Node{},
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		w.machines[name] = &machinev1.Machine{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, OwnerReferences: []metav1.OwnerReference{{Name: set.Name, UID: set.UID, Controller: new(true)}},
			},
			Status: machinev1.MachineStatus{NodeRef: &corev1.ObjectReference{Name: name}},
		}
		w.nodes[name] = &corev1.Node{Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		w.hosts[inventory.MachineHostName(name)] = &v1alpha1.WindowsHost{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      map[string]string{v1alpha1.LabelSource: v1alpha1.SourceMachine},
				Annotations: map[string]string{v1alpha1.AnnotationMachineKey: "old"},
			},
			Status: v1alpha1.HostStatus{Retry: &v1alpha1.Retry{Reason: reason.KeyRefused}},
		}
	}
	return w
}

func TestTheAnnotationDecidesHowManyMachinesAreReplacedAtOnce(t *testing.T) {
	for given, want := range map[string]int{"": 0, "1": 1, "0": 0, "2": 2, "60%": 3, "-1": 0, "many": 0} {
		if replace, holds := lockedOutSet(given).replacements(); len(replace) != want || len(holds) != 4-want {
			t.Errorf("with %q, %d are replaced and %d held, want %d replaced", given, len(replace), len(holds), want)
		}
	}
}

func TestAMachineThatIsDownUsesUpTheAllowance(t *testing.T) {
	w := lockedOutSet("1")
	delete(w.nodes, "d")
	if replace, _ := w.replacements(); len(replace) != 1 || replace[0].Name != "d" {
		t.Errorf("replaced %v, want only the one that is down", replace)
	}
}

func TestNoMachineIsReplacedWhileItsKeyMayStillBeThere(t *testing.T) {
	for name, k := range map[string]keys{
		"current":    {fingerprint: "old"},
		"previous":   {fingerprint: "new", previous: "old"},
		"unreadable": {fingerprint: "new", previousUnreadable: true},
		"a pool's":   {fingerprint: "new", all: map[string]string{"dmz.pem": "old"}},
	} {
		w := lockedOutSet("100%")
		w.keys = k
		if replace, _ := w.replacements(); len(replace) != 0 {
			t.Errorf("%s: %d are replaced", name, len(replace))
		}
	}
}

func TestAFailedMachineIsStuckAtOnceAndASlowOneLater(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	born := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now)}
	}
	w := &world{now: now, machines: map[string]*machinev1.Machine{
		"failed": {ObjectMeta: born("failed"), Status: machinev1.MachineStatus{
			Phase: new(machinev1.PhaseFailed), ErrorMessage: new("no quota"),
		}},
		"slow": {ObjectMeta: born("slow")},
	}}
	r := w.stuck(time.Hour)
	if len(r.Stuck) != 1 || !strings.HasSuffix(r.Stuck[0].Message, "Failed: no quota") || !r.Wake.Equal(now.Add(time.Hour)) {
		t.Fatalf("got %+v", r)
	}
	if w.now = r.Wake; len(w.stuck(time.Hour).Stuck) != 2 {
		t.Error("the slow Machine is not stuck after the timeout")
	}
}

func TestTheIgnoreLabelHidesAWindowsMachine(t *testing.T) {
	for ignore, want := range map[string]bool{"": true, "false": true, "true": false} {
		labels := map[string]string{openshift.LabelOS: "Windows", openshift.LabelIgnore: ignore}
		if got := isWindows(&machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: labels}}); got != want {
			t.Errorf("with ignore=%q, managed: %t", ignore, got)
		}
	}
}

func (w *world) confirm(machines ...string) {
	for _, name := range machines {
		w.hosts[inventory.MachineHostName(name)].Annotations[string(v1alpha1.ActionConfirmReplacement)] = "true"
	}
}

func TestAMachineThatHasServedIsReplacedOnlyOnConfirmation(t *testing.T) {
	w := lockedOutSet("")
	replace, holds := w.replacements()
	if len(replace) != 0 || !strings.Contains(holds["a"], "nobody has confirmed") {
		t.Fatalf("a wrong key replaces %d Machines; the first says %q", len(replace), holds["a"])
	}
	w.confirm("c", "d")
	if replace, _ = w.replacements(); len(replace) != 1 || replace[0].Name != "c" {
		t.Errorf("replaced %v, want the first of those confirmed", replace)
	}
}

func TestAMachineWithNoNodeRefMayStillHaveServed(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*v1alpha1.WindowsHost)
		want int
	}{
		"it never joined":             {func(*v1alpha1.WindowsHost) {}, 1},
		"it joined":                   {func(h *v1alpha1.WindowsHost) { h.Status.Revision = "one" }, 0},
		"it was adopted":              {func(h *v1alpha1.WindowsHost) { h.Status.AdoptedNode = "uid" }, 0},
		"both statuses were lost":     {func(h *v1alpha1.WindowsHost) { h.Annotations[v1alpha1.AnnotationOwnerNode] = "a" }, 0},
		"WMCO may have configured it": {func(h *v1alpha1.WindowsHost) { h.Status.LeftToWMCO = true }, 0},
	} {
		w := lockedOutSet("")
		w.machines["a"].Status.NodeRef = nil
		c.edit(w.hosts[inventory.MachineHostName("a")])
		if replace, _ := w.replacements(); len(replace) != c.want {
			t.Errorf("%s: %d are replaced, want %d", name, len(replace), c.want)
		}
	}
}

func TestPuttingTheKeyBackDeletesNothingAndEndsConfirmations(t *testing.T) {
	w := lockedOutSet("")
	w.confirm("b")
	// Machine a was made, and joined, while the wrong key was in place.
	w.hosts[inventory.MachineHostName("a")].Annotations[v1alpha1.AnnotationMachineKey] = "new"
	w.keys.fingerprint = "old"
	if replace, _ := w.replacements(); len(replace) != 0 {
		t.Errorf("%d are replaced", len(replace))
	}
	after := w.describe(w.machines["b"], w.hosts[inventory.MachineHostName("b")], "")
	if _, armed := after.Asked(v1alpha1.ActionConfirmReplacement); armed {
		t.Error("the confirmation would hold for the next wrong key")
	}
}

func TestMachinesStayWMCOsUntilAMigrationIsAskedFor(t *testing.T) {
	w := lockedOutSet("")
	if migration.LeavesMachinesAlone(plan.Cluster{}, w.hosts) {
		t.Error("they are WMCO's in a cluster where it never ran")
	}
	for _, h := range w.hosts {
		h.Status.LeftToWMCO = true
	}
	if !migration.LeavesMachinesAlone(plan.Cluster{}, w.hosts) {
		t.Error("they are Casement's as soon as WMCO stops")
	}
	w.hosts[inventory.MachineHostName("a")].Annotations[string(v1alpha1.ActionStartMigration)] = "true"
	if migration.LeavesMachinesAlone(plan.Cluster{}, w.hosts) {
		t.Error("they are WMCO's after the request")
	}
}

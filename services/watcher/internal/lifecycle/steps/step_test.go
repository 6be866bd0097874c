package steps

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// A change makes a healthy, drained host that is in the middle of an upgrade differ in one way.
type change func(*hostview.View)

// A table maps a case's name to its changes, and to the result as summary spells it.
type table map[string]struct {
	given []change
	want  string
}

func given(changes ...change) []change { return changes }

func viewAt(step Step, changes ...change) *hostview.View {
	started := metav1.NewMicroTime(now.Add(-time.Second))
	host := &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{
		HostID: "hostid01", NodeName: "win", Revision: "old", StagedRevision: "new",
		Facts: &v1alpha1.Facts{
			Revision: "new", Healthy: true, BootID: "1", KubeletStarted: &started, CertificateExpires: new(metav1.NewTime(now)),
		},
		Task: &v1alpha1.Task{
			Kind: v1alpha1.TaskUpgrade, Step: step.Name, Revision: "new", StartedAt: started, StepStartedAt: started,
			Deadline: new(metav1.NewTime(now.Add(time.Hour))),
		},
	}}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(now)}
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{ready}}}
	v := hostview.New(hostview.Input{
		Now: now, Host: host, Lease: now, PodsKnown: true, Work: hostview.Work{Contacted: true},
		Fleet: &hostview.FleetResult{Node: node, MayRemove: true},
		Pools: map[string]*pools.Target{v1alpha1.DefaultPool: {Pool: &v1alpha1.WindowsPool{}, Revision: &plan.Revision{Name: "new"}}},
		NewID: func() string { return "newid001" },
	})
	for _, apply := range changes {
		apply(v)
	}
	return v
}

func check(t *testing.T, step Step, cases table) {
	t.Helper()
	for name, c := range cases {
		v := viewAt(step, c.given...)
		before := v.Status.DeepCopy()
		if got := summary(step.Run(v)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if !equality.Semantic.DeepEqual(before, v.Status) {
			t.Errorf("%s: the step changed the status", name)
		}
	}
}

// recorded returns the status after the step has run and its result is recorded.
func recorded(step Step, changes ...change) *v1alpha1.HostStatus {
	v := viewAt(step, changes...)
	if record := step.Run(v).Record; record != nil {
		record(v.Status)
	}
	return v.Status
}

// entered returns the status after the step is entered.
func entered(step Step, changes ...change) *v1alpha1.HostStatus {
	v := viewAt(step, changes...)
	step.Enter(v, v.Status)
	return v.Status
}

func summary(r Result) string {
	words := []string{[]string{Pending: "wait", Done: "done", Repeat: "repeat", Failed: "fail"}[r.Outcome]}
	if r.Outcome == Pending && len(r.Operations) > 0 {
		words = []string{"run", string(r.Operations[0].Verb)}
	}
	add := func(word string, holds bool) {
		if holds {
			words = append(words, word)
		}
	}
	add("while drained", r.Outcome == Pending && len(r.Operations) > 0 && r.Operations[0].NeedsDrain)
	add("after a pause", r.Pause > 0)
	add("deleting the Node", r.DeleteNode != nil)
	add("confirming that,", r.ConfirmNoNode)
	add("deleting the host", r.DeleteHost)
	add(string(r.Finding.Code), r.Finding.Found())
	return strings.Join(words, " ")
}

func succeeded(verb v1alpha1.Verb) change { return func(v *hostview.View) { v.Succeeded = verb } }

func failed(verb v1alpha1.Verb, code reason.Code, attempts int32) change {
	return func(v *hostview.View) {
		v.Failed = reason.Finding{Code: code}
		v.Status.Retry = &v1alpha1.Retry{Verb: verb, Reason: code, Attempts: attempts}
	}
}

func claimed(verb v1alpha1.Verb) change {
	return func(v *hostview.View) {
		v.Status.Operation = &v1alpha1.Operation{Verb: verb, ClaimedAt: new(metav1.NewTime(now))}
	}
}

func asked(action v1alpha1.Action, value string) change {
	return func(v *hostview.View) { metav1.SetMetaDataAnnotation(&v.Host.ObjectMeta, string(action), value) }
}

func inTask(kind v1alpha1.TaskKind) change {
	return func(v *hostview.View) { v.Status.Task.Kind = kind }
}

func after(d time.Duration) change { return func(v *hostview.View) { v.Now = now.Add(d) } }

func nodeIs(status corev1.ConditionStatus) change {
	return func(v *hostview.View) { v.Node.Status.Conditions[0].Status = status }
}

func refused(code reason.Code) change {
	return func(v *hostview.View) { v.Fleet.Refusal = reason.Finding{Code: code} }
}

func overdue(v *hostview.View)       { v.Status.Task.Deadline = new(metav1.NewTime(now)) }
func uncordoned(v *hostview.View)    { v.Node.Spec.Unschedulable = false }
func withPod(v *hostview.View)       { v.Pods = []string{"default/web"} }
func podsUnknown(v *hostview.View)   { v.PodsKnown = false }
func noNode(v *hostview.View)        { v.Node = nil }
func notContacted(v *hostview.View)  { v.Contacted = false }
func unhealthy(v *hostview.View)     { v.Status.Facts.Healthy = false }
func onOldRevision(v *hostview.View) { v.Status.Facts.Revision = "old" }
func staleLease(v *hostview.View)    { v.Lease = now.Add(-time.Minute) }
func unaccepted(v *hostview.View)    { v.Status.HostID = "" }
func removalHeld(v *hostview.View)   { v.Fleet.MayRemove = false }
func invalidPool(v *hostview.View)   { v.Pool.Fault = reason.Finding{Code: reason.PoolInvalid} }
func needsReboot(v *hostview.View)   { v.Status.StagedNeedsReboot = true }
func noSoak(v *hostview.View)        { v.Spec.Rollout.MinReadySeconds = new(int32(0)) }
func booted(v *hostview.View)        { v.Status.Facts.BootID = "2" }

func rebooting(v *hostview.View) {
	v.Status.Task.BootID = "1"
	v.Status.Task.Reboots = 1
}

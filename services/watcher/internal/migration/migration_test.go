package migration_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// wmcoHost is one host that WMCO configured, with its Node. No worker takes its operations.
type wmcoHost struct {
	*v1alpha1.WindowsHost
	node *corev1.Node
	pods []string
	wmco string
	now  time.Time
	pool *pools.Target
}

// probedWMCOHost has just shown which Node it is.
func probedWMCOHost() *wmcoHost {
	cluster := plan.Cluster{ID: "cluster", Version: "v1.35.0", APIServer: "https://api.test:6443"}
	h := &wmcoHost{
		WindowsHost: &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "win"}, Spec: v1alpha1.HostSpec{Address: "192.0.2.1"}},
		node: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "win", UID: "node", Labels: map[string]string{corev1.LabelOSStable: "windows"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		},
		now:  time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC),
		pool: pools.Resolve(&v1alpha1.WindowsPool{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultPool}}, pools.Inputs{Cluster: cluster}),
	}
	h.Status.Facts = &v1alpha1.Facts{
		Hostname: "win", Addresses: []string{"192.0.2.1"}, PreferredAddress: "192.0.2.1", Healthy: true,
		Migration: v1alpha1.MigrationPending, ProvenNode: "win",
	}
	h.startTask(v1alpha1.TaskIdentify, v1alpha1.StepDecide)
	return h
}

func adoptedWMCOHost(stage v1alpha1.Migration) *wmcoHost {
	h := probedWMCOHost()
	s := &h.Status
	s.Task, s.HostID, s.NodeName, s.AdoptedNode = nil, "hostid01", "win", "node"
	s.Facts.Migration = stage
	s.Facts.LiveHash = h.pool.Live.Hash("192.0.2.1")
	if stage == v1alpha1.MigrationMoved {
		s.Revision = h.pool.RevisionName()
		s.Facts.Revision = s.Revision
	}
	return h
}

func (h *wmcoHost) startTask(kind v1alpha1.TaskKind, step v1alpha1.Step) {
	now := metav1.NewMicroTime(h.now)
	h.Status.Task = &v1alpha1.Task{Kind: kind, Step: step, StartedAt: now, StepStartedAt: now, Revision: h.pool.RevisionName()}
}

func (h *wmcoHost) ask(action v1alpha1.Action) {
	metav1.SetMetaDataAnnotation(&h.ObjectMeta, string(action), "true")
}

func (h *wmcoHost) annotated(action v1alpha1.Action) bool {
	return metav1.HasAnnotation(h.ObjectMeta, string(action))
}

func (h *wmcoHost) runs(verb v1alpha1.Verb) bool {
	return h.Status.Operation != nil && h.Status.Operation.Verb == verb
}

// reconcile applies a few rounds of decisions.
func (h *wmcoHost) reconcile() {
	for range 4 {
		j := fleet.Evaluate(fleet.World{
			Now: h.now, ClusterID: "cluster", Hosts: []*v1alpha1.WindowsHost{h.WindowsHost},
			Nodes: map[string]*corev1.Node{h.node.Name: h.node}, Pools: map[string]*pools.Target{v1alpha1.DefaultPool: h.pool},
		})
		d := lifecycle.Next(hostview.Input{
			Now: h.now, Host: h.WindowsHost, Pools: map[string]*pools.Target{v1alpha1.DefaultPool: h.pool},
			Fleet: j.Hosts[h.Name], WMCO: h.wmco, Pods: h.pods, PodsKnown: true,
			Revisions: map[string]*plan.Revision{h.pool.RevisionName(): h.pool.Revision},
			Work:      hostview.Work{Contacted: true}, NewID: func() string { return "newid001" },
		})
		h.Status = d.Status
		if d.Node != nil {
			h.node = d.Node
		}
		for _, action := range d.Clear {
			delete(h.Annotations, string(action))
		}
	}
}

func TestNothingIsTakenFromWMCOUnasked(t *testing.T) {
	h := probedWMCOHost()
	h.reconcile()
	if s := h.Status; s.HostID != "" || s.Operation != nil || len(h.node.Labels) > 1 {
		t.Fatalf("the host was taken over: ID %q, operation %v, labels %v", s.HostID, s.Operation, h.node.Labels)
	}
	if s := h.Status; s.Reason.Class() != reason.Stuck || !strings.Contains(s.Message, "certificate") {
		t.Errorf("it shows %s: %s", s.Reason, s.Message)
	}
	h.ask(v1alpha1.ActionStartMigration)
	h.reconcile()
	if !h.runs(v1alpha1.VerbProbe) || h.Status.Reason != "" {
		t.Errorf("after the request it runs %v and shows %q", h.Status.Operation, h.Status.Reason)
	}
}

func TestARequestWaitsForWMCOToStopAndIsUsedOnce(t *testing.T) {
	h := probedWMCOHost()
	h.ask(v1alpha1.ActionStartMigration)
	h.wmco = "wmco"
	h.reconcile()
	if h.Status.HostID != "" || !h.annotated(v1alpha1.ActionStartMigration) {
		t.Fatalf("while WMCO runs, the ID is %q and the annotations are %v", h.Status.HostID, h.Annotations)
	}
	h.wmco = ""
	h.reconcile()
	if !h.runs(v1alpha1.VerbSecure) || h.annotated(v1alpha1.ActionStartMigration) {
		t.Errorf("with WMCO stopped, it runs %v and the annotations are %v", h.Status.Operation, h.Annotations)
	}
}

func TestAHostThatWMCOHadYetToConfigureIsNotJoinedUnasked(t *testing.T) {
	h := probedWMCOHost()
	h.Status.Facts.Migration, h.Status.Facts.Hostname = "", "fresh"
	h.wmco = "wmco"
	h.reconcile()
	h.wmco = ""
	h.reconcile()
	if h.Status.HostID != "" || h.Status.Reason != reason.AwaitingMigration {
		t.Errorf("its ID is %q, and it shows %q", h.Status.HostID, h.Status.Reason)
	}
}

func TestAMigrationThatHasBegunNeedsNoRequest(t *testing.T) {
	labelled := probedWMCOHost()
	labelled.node.Labels[v1alpha1.NodeLabelHostID] = "hostid01"
	labelled.node.Labels[v1alpha1.NodeLabelEntry] = nodes.EntryLabel(labelled.Name)
	labelled.node.Labels[v1alpha1.NodeLabelHostKey] = nodes.KeyLabel("")
	for name, h := range map[string]*wmcoHost{"adopted": adoptedWMCOHost(v1alpha1.MigrationPending), "status lost": labelled} {
		if h.reconcile(); !h.runs(v1alpha1.VerbSecure) {
			t.Errorf("%s: it runs %v and shows %q", name, h.Status.Operation, h.Status.Reason)
		}
	}
}

func TestWMCOGetsBackEveryNodeThatWasNotTouched(t *testing.T) {
	for name, c := range map[string]struct {
		step            v1alpha1.Step
		claimed, theirs bool
		wantCordon      bool
	}{
		"draining":                  {step: v1alpha1.StepDrain, claimed: true},
		"the move is queued":        {step: v1alpha1.StepActivate},
		"the move has begun":        {step: v1alpha1.StepActivate, claimed: true, wantCordon: true},
		"an administrator's cordon": {step: v1alpha1.StepDrain, theirs: true, wantCordon: true},
	} {
		h := adoptedWMCOHost(v1alpha1.MigrationSecured)
		h.node.Spec.Unschedulable = c.theirs
		h.pods = []string{"default/web"}
		if c.step != v1alpha1.StepDrain {
			h.pods = nil
		}
		h.startTask(v1alpha1.TaskUpgrade, c.step)
		h.reconcile()
		if !h.node.Spec.Unschedulable || h.Status.Operation == nil {
			t.Fatalf("%s: the task has not begun: %+v", name, h.Status)
		}
		if c.claimed {
			h.Status.Operation.ClaimedAt = new(metav1.NewTime(h.now))
		}
		h.wmco = "wmco"
		h.reconcile()
		if h.node.Spec.Unschedulable != c.wantCordon || h.Status.Reason != reason.WMCORunning {
			t.Errorf("%s: cordoned is %t, and it shows %q", name, h.node.Spec.Unschedulable, h.Status.Reason)
		}
	}
}

func TestFinishDoesNotStayArmedOnAHostThatHasNotMoved(t *testing.T) {
	for _, wmco := range []string{"", "wmco"} {
		failed := adoptedWMCOHost(v1alpha1.MigrationMoved)
		failed.Status.Revision = ""
		failed.Status.Failure = &v1alpha1.Failure{Revision: failed.pool.RevisionName(), Reason: reason.ServiceFailed}
		for name, h := range map[string]*wmcoHost{
			"not adopted": probedWMCOHost(), "pending": adoptedWMCOHost(v1alpha1.MigrationPending),
			"secured": adoptedWMCOHost(v1alpha1.MigrationSecured), "failed move": failed,
		} {
			h.wmco = wmco
			h.ask(v1alpha1.ActionFinishMigration)
			if h.reconcile(); h.annotated(v1alpha1.ActionFinishMigration) || h.runs(v1alpha1.VerbFinish) {
				t.Errorf("%s, with WMCO in %q: the request stands", name, wmco)
			}
		}
	}
	h := adoptedWMCOHost(v1alpha1.MigrationMoved)
	h.ask(v1alpha1.ActionFinishMigration)
	if h.reconcile(); !h.runs(v1alpha1.VerbFinish) {
		t.Errorf("a moved host runs %v", h.Status.Operation)
	}
}

func TestARevertWaitsUntilTheNodeIsCordonedAndEmpty(t *testing.T) {
	h := adoptedWMCOHost(v1alpha1.MigrationMoved)
	h.wmco = "wmco"
	h.ask(v1alpha1.ActionRevertMigration)
	for i, c := range []struct {
		cordoned bool
		pods     []string
		want     bool
	}{{}, {cordoned: true, pods: []string{"shop/web"}}, {cordoned: true, want: true}, {cordoned: true, pods: []string{"shop/late"}}} {
		h.node.Spec.Unschedulable, h.pods = c.cordoned, c.pods
		h.reconcile()
		named := !slices.ContainsFunc(c.pods, func(pod string) bool { return !strings.Contains(h.Status.Message, pod) })
		if h.runs(v1alpha1.VerbRevert) != c.want || !named {
			t.Errorf("case %d: it runs %v, and says: %s", i, h.Status.Operation, h.Status.Message)
		}
	}
}

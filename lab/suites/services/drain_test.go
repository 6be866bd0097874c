package services

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestDrainGivesPodsTheirGracePeriod(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	for asked, want := range map[int32]int64{-1: 45, 7: 7} {
		pod := d.runPod("web")
		d.drain(func(o *casementv1.DrainAssignment) { o.GracePeriodSeconds = asked })
		d.awaitEviction(pod)
		if got := *pod.DeletionGracePeriodSeconds; got != want {
			t.Errorf("with %d, the pod got %d s, want %d", asked, got, want)
		}
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" }) {
			t.Error("the pod was deleted, not evicted")
		}
		d.end(pod)
		d.wantOutcome("")
	}
	if drained, evicted := metric(t, d.metrics, "casement_drainer_drains_total", "Drained"), metric(t, d.metrics, "casement_drainer_evictions_total", "evicted"); drained != 2 || evicted != 2 {
		t.Errorf("metrics count %v drains and %v evictions, want 2 of each", drained, evicted)
	}
}

func TestDrainNamesTheBudgetThatBlocksItAndDoesNotSpin(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	pod := d.runPod("db")
	d.protect("unrelated", "web")
	d.protect("quorum", "db")
	want := fmt.Sprintf("pod %s/db is held by disruption budget %[1]s/quorum", d.name)
	for range 2 {
		d.drain(briefly)
		d.wantOutcome("DrainBlocked: " + want)
	}
	if got := d.progress("blocked"); !slices.Equal(got, []string{want, want}) {
		t.Errorf("got progress %q, want it once for each attempt", got)
	}
	if asked, most := len(d.evictions.all()), int(10*time.Second/retryDelay)+2; asked <= 2 || asked > most {
		t.Errorf("asked for %d evictions, want 3 to %d", asked, most)
	}
	if d.isTerminating(pod) {
		t.Error("the budget was broken")
	}
}

func TestDrainGoesOnWhenTheBudgetAllows(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	held, free, budget := d.runPod("db"), d.runPod("web"), d.protect("quorum", "db")
	d.drain()
	d.awaitEviction(free)
	d.end(free)
	d.awaitBlocked()
	check(t, shared.Client.Delete(t.Context(), budget))
	d.awaitEviction(held)
	eventually(t, "news that the block is over", func() bool { return slices.Contains(d.progress("pods"), "1 of 2 pods have left the node") })
	d.end(held)
	d.wantOutcome("")
}

func TestDrainNamesOverlappingBudgets(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	d.runPod("db")
	d.protect("a", "db")
	d.protect("b", "db")
	d.drain()
	d.awaitBlocked()
	wantText(t, d.progress("blocked")[0], "more than one disruption budget", d.name+"/a, "+d.name+"/b")
}

func shortGrace(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) }

func TestDrainDoesNotWaitForEverOnADeadNode(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionUnknown)
	pod := d.runPod("web", shortGrace)
	d.drain()
	d.wantOutcome("")
	if !d.isTerminating(pod) || time.Now().Before(pod.DeletionTimestamp.Time) {
		t.Errorf("the drain ended before the pod's grace period: %v", pod.DeletionTimestamp)
	}
}

func TestDrainWaitsForPodsOnALiveNode(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	d.runPod("web", shortGrace)
	d.drain(briefly)
	d.wantOutcome("DrainFailed: after 5s, pod " + d.name + "/web has not ended")
}

func TestDrainFollowsThePoolsRulesBeforeEvictingAnything(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	pods := []*corev1.Pod{
		d.runPod("a-plain"),
		d.runPod("bare", func(p *corev1.Pod) { p.OwnerReferences = nil }),
		d.runPod("cache", func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{{Name: "scratch"}} }),
	}
	d.drain(func(o *casementv1.DrainAssignment) { o.DeleteEmptyDirData = false })
	wantText(t, d.outcome(), "DrainBlocked: ", "/bare has no controller", "evictUnmanagedPods", "/cache has an emptyDir", "deleteEmptyDirData")
	if asked := len(d.evictions.all()); asked > 0 {
		t.Fatalf("asked for %d evictions in a drain that could not end", asked)
	}
	d.drain(func(o *casementv1.DrainAssignment) { o.EvictUnmanagedPods = true })
	for _, pod := range pods {
		d.awaitEviction(pod)
		d.end(pod)
	}
	d.wantOutcome("")
}

func TestDrainLeavesDaemonSetPods(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	workload := lab.Workload("cni", "", 1).Spec
	workload.Template.Spec = corev1.PodSpec{NodeName: d.name, ServiceAccountName: "app", Containers: workload.Template.Spec.Containers, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	d.create(&appsv1.DaemonSet{ObjectMeta: d.meta("cni"), Spec: appsv1.DaemonSetSpec{Selector: workload.Selector, Template: workload.Template}})
	eventually(t, "the DaemonSet's pod", func() bool {
		pods, err := shared.Cluster.Client.CoreV1().Pods(d.name).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + d.name})
		return err == nil && len(pods.Items) == 1
	})
	d.drain()
	d.wantOutcome("")
	if asked := len(d.evictions.all()); asked > 0 {
		t.Errorf("asked for %d evictions", asked)
	}
}

func TestDrainNeverEvictsASameNamedReplacement(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	old := d.runPod("db-0")
	replaced := make(chan struct{})
	d.intercept.Store(new(func(r *http.Request) error {
		if isEviction(r) {
			select {
			case <-replaced:
			case <-r.Context().Done():
			}
		}
		return nil
	}))
	d.drain()
	eventually(t, "an eviction to be on its way", func() bool { return len(d.evictions.all()) > 0 })
	d.end(old)
	replacement := d.runPod("db-0")
	close(replaced)
	d.wantOutcome("")
	if d.isTerminating(replacement) {
		t.Error("the replacement was evicted")
	}
}

func TestDrainOutlastsFailedRequests(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	pod := d.runPod("web")
	var failures sync.Map
	d.intercept.Store(new(func(r *http.Request) error {
		count, _ := failures.LoadOrStore(r.URL.Path, new(atomic.Int32))
		if count.(*atomic.Int32).Add(1) <= 2 {
			return errors.New("no route to the API server")
		}
		return nil
	}))
	d.drain()
	d.awaitEviction(pod)
	d.end(pod)
	d.wantOutcome("")
}

func TestDrainTouchesOnlyTheCordonedNodeItWasGiven(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	pod := d.runPod("db")
	d.drain(func(o *casementv1.DrainAssignment) { o.Node = "gone" })
	d.wantOutcome("")
	d.drain(func(o *casementv1.DrainAssignment) { o.NodeUid = "earlier" })
	d.wantOutcome("DrainFailed: node " + d.name + " was replaced by another of the same name")

	d.protect("quorum", "db")
	d.drain()
	d.awaitBlocked()
	check(t, shared.Client.Patch(t.Context(), d.node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":false}}`))))
	d.wantOutcome("DrainFailed: node " + d.name + " is not cordoned")
	if d.isTerminating(pod) {
		t.Error("the pod was evicted")
	}
}

func TestDrainStopsWhenItsClaimIsLost(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	d.runPod("db")
	d.protect("quorum", "db")
	d.drain()
	d.awaitBlocked()
	d.claimLost.Store(true)
	eventually(t, "the drain to stop", func() bool {
		return metric(t, d.metrics, "casement_drainer_drains_total", "Interrupted") == 1 && metric(t, d.metrics, "casement_drainer_active_drains") == 0
	})
}

func TestDrainPassesOverADeletedPodThatHasEnded(t *testing.T) {
	d := newDrainRig(t, corev1.ConditionTrue)
	pod := d.runPod("web", func(pod *corev1.Pod) { pod.Finalizers = []string{"lab.test/hold"} })
	d.drain()
	d.awaitEviction(pod)
	pod.Status.Phase = corev1.PodFailed
	check(t, shared.Client.Status().Update(t.Context(), pod))
	d.wantOutcome("")
}

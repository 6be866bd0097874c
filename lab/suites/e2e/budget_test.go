package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func unavailable(count int) *intstr.IntOrString { return new(intstr.FromInt(count)) }

func protect(e *labtest.Env, workload *appsv1.Deployment, minAvailable int) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name + "-budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: workload.Spec.Selector, MinAvailable: new(intstr.FromInt(minAvailable))},
	}
	create(e, budget)
	return budget
}

// watchAvailability follows the fewest pods of a workload that were ready at once.
func watchAvailability(e *labtest.Env, workload *appsv1.Deployment) *atomic.Int32 {
	pods := e.Cluster.Client.CoreV1().Pods(workload.Namespace)
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(workload.Spec.Selector)}
	all, err := pods.List(e.Ctx, options)
	e.Must(err)
	options.ResourceVersion = all.ResourceVersion
	changes, err := pods.Watch(e.Ctx, options)
	e.Must(err)
	e.T.Cleanup(changes.Stop)
	ready, fewest := map[string]bool{}, new(atomic.Int32)
	for _, pod := range all.Items {
		ready[pod.Name] = true
	}
	fewest.Store(int32(len(ready)))
	go func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok {
				delete(ready, pod.Name)
				if change.Type != watch.Deleted && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
					ready[pod.Name] = true
				}
				fewest.Store(min(fewest.Load(), int32(len(ready))))
			}
		}
	}()
	return fewest
}

func TestTwentyHostsUpgradeWithinBothBudgetsThoughTheWatcherIsKilledTwice(t *testing.T) {
	const replicas, minAvailable = 20, 18
	e := labtest.Own(t, lab.Options{
		Replicas: map[lab.Service]int{lab.Watcher: 2},
		Flags:    map[lab.Service][]string{lab.Watcher: {"--lease-duration=4s", "--claim-ttl=6s"}},
	})
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.MaxUnavailable = unavailable(3) })
	hosts := e.Join(20)
	workload := e.Deploy(replicas, nil)
	protect(e, workload, minAvailable)
	history, fewest := watchNodes(e, hosts...), watchAvailability(e, workload)

	e.Release(lab.Release{Build: "next"})
	for _, updated := range []int32{3, 10} {
		pool := e.WaitPool("progress", func(p *v1alpha1.WindowsPool) bool { return p.Status.Updated >= updated })
		if pool.Status.Updated == 20 {
			t.Fatal("the rollout ended before the watcher was killed")
		}
		e.Must(e.Fault(e.Ctx, string(lab.Watcher), "kill", true))
	}
	waitUpToDate(e, hosts...)

	history.check(1, hosts...)
	if history.peak() != 3 {
		t.Errorf("%d nodes were out at once, want 3", history.peak())
	}
	if got := fewest.Load(); got < minAvailable || got == replicas {
		t.Errorf("the fewest pods ready were %d, want some evicted and at least %d left", got, minAvailable)
	}
}

func TestABlockedDrainGivesTheNodeAndTheSlotBackAndTriesLater(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Drain.Timeout, pool.Drain.RetryDelay = new(v1alpha1.Duration("3s")), new(v1alpha1.Duration("5s"))
	})
	blocked := e.Join(1)[0]
	workload := e.Deploy(1, nil)
	budget, pod := protect(e, workload, 1), e.Pods(workload)[0]
	free := e.Join(1)[0]

	e.Release(lab.Release{Build: "next"})
	waitUpToDate(e, free)
	message := waitEntry(e, blocked.DNSName, v1alpha1.PhaseReady, reason.DrainBlocked).Status.Message
	if !strings.Contains(message, pod.Name) || !strings.Contains(message, budget.Name) {
		t.Errorf("the message %q does not name the pod and the budget", message)
	}
	if !slices.ContainsFunc(e.Pods(workload), func(p corev1.Pod) bool { return p.UID == pod.UID && p.DeletionTimestamp == nil }) {
		t.Error("the pod was forced off")
	}

	e.Must(e.Client.Delete(e.Ctx, budget))
	waitUpToDate(e, blocked)
}

func TestAHostThatCannotBeReachedTakesNoSlot(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.Join(2)
	history := watchNodes(e, hosts...)
	e.Must(hosts[0].Fault(e.Ctx, "port-closed", true))
	e.Release(lab.Release{Build: "next"})

	waitUpToDate(e, hosts[1])
	waitEntry(e, hosts[0].DNSName, v1alpha1.PhaseReady, reason.ConnectionRefused)
	history.check(0, hosts[0])

	e.Must(hosts[0].Fault(e.Ctx, "port-closed", false))
	waitUpToDate(e, hosts[0])
}

// A watcher whose cache lags is refused in the same way: its write of the pool's status carries an old version.
func TestNoNodeIsCordonedUntilItsSlotIsRecorded(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	history, boot := watchNodes(e, h), h.Sim.Settings().BootID

	allow := e.Refuse(labtest.Refusal{Group: v1alpha1.GroupVersion.Group, Resource: "windowspools/status", Name: e.Pool, Unless: "false", Try: func() error {
		pool := &v1alpha1.WindowsPool{ObjectMeta: metav1.ObjectMeta{Name: e.Pool}}
		return e.Client.Status().Patch(e.Ctx, pool, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}})

	ask(e, h, v1alpha1.ActionReboot, "true")
	e.WaitFor(h, "the wish for a reboot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Wants != "" })
	if s := lookAt(e, h).Status; s.Task != nil || history.peak() != 0 {
		t.Fatalf("the node was taken with no recorded slot: %s", lab.Describe(e.WindowsHost(h)))
	}

	allow()
	e.WaitFor(h, "a new boot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Facts.BootID != boot })
	e.WaitReady(h)
}

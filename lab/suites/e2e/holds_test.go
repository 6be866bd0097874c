package e2e

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/labtest"
)

func TestADeadHostIsDrainedAndThenWaitsToBeAbandoned(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	workload := e.Deploy(1, func(d *appsv1.Deployment) { d.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	loseHost(e, h)
	e.Unlist(h)

	e.WaitReason(h, reason.RemovalBlocked)
	for _, pod := range e.Pods(workload) {
		if pod.Spec.NodeName == h.Name && pod.DeletionTimestamp == nil {
			t.Errorf("pod %s was not evicted", pod.Name)
		}
	}
	if !e.Node(h).Spec.Unschedulable {
		t.Error("the Node is not cordoned")
	}

	ask(e, h, v1alpha1.ActionAbandon, "true")
	e.WaitGone(h)
}

func TestAnEntryRestoredWhileItsHostIsBeingCleanedEndsWithAReadyNode(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	var cleaning atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "service-delete" {
			cleaning.Store(true)
			<-released
		}
		return nil
	})
	e.Unlist(h)
	e.Eventually("the cleaning", func() error {
		if !cleaning.Load() {
			return errors.New("it has not begun")
		}
		return nil
	})

	e.List(h)
	e.WaitFor(h, "the entry to be seen", func(r *v1alpha1.WindowsHost) bool { return r.Annotations[v1alpha1.AnnotationUnlistedAt] == "" })
	release()

	e.WaitReady(h)
	e.Deploy(1, nil)
}

func TestAMassRemovalWaitsForConfirmation(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Removal = v1alpha1.Removal{} })
	hosts := e.Join(4)
	history := watchNodes(e, hosts...)
	e.Unlist(hosts[:3]...)
	for _, h := range hosts[:3] {
		e.WaitReason(h, reason.AwaitingConfirmation)
	}
	history.check(0, hosts...)

	ask(e, hosts[0], v1alpha1.ActionConfirmRemoval, "true")
	e.WaitGone(hosts[0])
	e.List(hosts[1:3]...)
	e.WaitReady(hosts[1:]...)
	history.check(0, hosts[1:]...)
}

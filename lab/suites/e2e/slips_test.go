package e2e

import (
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAHostListThatIsDeletedAndMadeAgainRemovesNothingUnasked(t *testing.T) {
	e := labtest.Exclusive(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Removal = v1alpha1.Removal{} })
	hosts := e.Join(2)
	kept, late := hosts[0], hosts[1]
	history := watchNodes(e, hosts...)
	backup := lab.Instances()
	e.Must(e.Client.Get(e.Ctx, client.ObjectKeyFromObject(backup), backup))
	replace := func(data map[string]string) {
		e.Must(e.Client.Delete(e.Ctx, lab.Instances()))
		e.WaitReason(kept, reason.SourceMissing)
		list := lab.Instances()
		list.Data = data
		e.Must(e.Client.Create(e.Ctx, list))
		e.WaitReason(kept, "")
	}

	replace(backup.Data)
	e.WaitReady(hosts...)

	older := maps.Clone(backup.Data)
	delete(older, late.DNSName)
	replace(older)
	e.WaitReason(late, reason.AwaitingConfirmation)
	history.check(0, hosts...)
}

func TestAHeldNodeThatIsUncordonedByHandIsDrainedAgainWithinItsPodsBudget(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	workload := e.Deploy(1, nil)
	// Its replacement comes straight back, which must not keep the node from counting as drained.
	e.Deploy(1, func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeName = h.Name })
	ask(e, h, v1alpha1.ActionMaintenance, "1h")
	waitEntry(e, h.DNSName, v1alpha1.PhaseMaintenance, reason.InMaintenance)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: workload.Spec.Selector, MinAvailable: new(intstr.FromInt(1))},
	}
	create(e, budget)

	watcher := e.Replicas(lab.Watcher)[0]
	e.Must(watcher.Stop())
	patchNode(e, h, `{"spec":{"unschedulable":false}}`)
	e.Eventually("the pod to land", func() error { return e.CheckAvailable(e.Ctx, workload) })
	e.Must(watcher.Start(e.Ctx))
	waitEntry(e, h.DNSName, v1alpha1.PhaseDraining, reason.AwaitingEviction)

	e.Must(e.Client.Delete(e.Ctx, budget))
	waitEntry(e, h.DNSName, v1alpha1.PhaseMaintenance, reason.InMaintenance)
	for _, pod := range e.Pods(workload) {
		if pod.Spec.NodeName == h.Name && pod.Status.Phase == corev1.PodRunning {
			t.Errorf("pod %s still runs on the node", pod.Name)
		}
	}
}

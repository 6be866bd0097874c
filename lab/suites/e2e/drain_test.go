package e2e

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/labtest"
)

func TestALeavingNodeStaysUntilItsVolumeIsDetached(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: e.Pool}, Spec: storagev1.VolumeAttachmentSpec{
		Attacher: "disk.lab.test", NodeName: h.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("orders-db")},
	}}
	create(e, attachment)

	e.Unlist(h)
	status := e.WaitReason(h, reason.AwaitingVolumeDetach).Status
	if status.Task.Step != v1alpha1.StepDrain || !strings.Contains(status.Message, "orders-db") {
		t.Errorf("at the step %s the message is: %s", status.Task.Step, status.Message)
	}
	e.Must(e.Client.Delete(e.Ctx, attachment))
	e.WaitGone(h)
}

func TestAPodThatNeverEndsBlocksNeitherARebootNorARemoval(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	pod := e.Pods(e.Deploy(1, func(d *appsv1.Deployment) { d.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(1)) }))[0]
	pod.Finalizers = []string{"lab.test/hold"}
	e.Must(e.Client.Update(e.Ctx, &pod))
	pod.ResourceVersion = ""
	// Like a wedged runtime, this keeps the kubelet from reporting the pod's end.
	e.Refuse(labtest.Refusal{Resource: "pods/status", Name: pod.Name, Unless: "false", Try: func() error {
		return e.Client.Status().Update(e.Ctx, pod.DeepCopy(), client.DryRunAll)
	}})

	boot := e.WindowsHost(h).Status.Facts.BootID
	ask(e, h, v1alpha1.ActionReboot, "true")
	e.WaitFor(h, "the reboot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Facts.BootID != boot && r.Status.Task == nil })
	e.Unlist(h)
	e.WaitGone(h)
}

package modeltest

import (
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestNoKubeletIsStoppedUntilItsVolumesAreDetachedOrOutOfTime(t *testing.T) {
	for name, disrupt := range map[string]func(*world, *machine){
		"upgrade": func(w *world, _ *machine) { w.release("next") },
		"reboot":  func(w *world, m *machine) { w.ask(m.dnsName(), v1alpha1.ActionReboot, "now") },
		"removal": func(w *world, m *machine) { w.edit(nil, m.dnsName()) },
	} {
		for ending, within := range map[string]time.Duration{"detached": 10 * time.Second, "stuck": 2 * time.Minute} {
			t.Run(name+"/"+ending, func(t *testing.T) {
				w := joined(t, 1)
				m, started := w.machines[0], w.machines[0].started
				w.attachments = map[string]*storagev1.VolumeAttachment{"csi-1": {
					ObjectMeta: metav1.ObjectMeta{Name: "csi-1"},
					Spec:       storagev1.VolumeAttachmentSpec{NodeName: m.name},
				}}
				stopped := func() bool { return !m.running() || m.started != started }
				disrupt(w, m)
				w.await(m.dnsName(), reason.AwaitingVolumeDetach)
				w.pass(4 * time.Minute)
				w.restartWatcher()
				w.pass(5 * time.Minute)
				w.shows(m.dnsName(), reason.AwaitingVolumeDetach)
				if stopped() {
					w.fatalf("the kubelet was stopped while a volume was attached")
				}

				if ending == "detached" {
					clear(w.attachments)
					w.tick(0)
				}
				since := w.now
				w.until("the disruption", stopped)
				if took := w.now.Sub(since); took > within {
					w.fatalf("the task went on after %s", took)
				}
				w.settle()
			})
		}
	}
}

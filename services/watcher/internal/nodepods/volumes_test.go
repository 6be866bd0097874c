package nodepods

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
)

func TestWhichVolumesADrainWaitsFor(t *testing.T) {
	attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "csi-1"}}
	attachment.Spec.NodeName, attachment.Spec.Source.PersistentVolumeName = "win", new("pv-1")
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-1"}}
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "shop", Name: "db-data"}
	volumes := Volumes{Attachments: cachetest.New(attachment), Persistent: cachetest.New(volume)}

	daemon := func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	}
	for name, c := range map[string]struct {
		edit  func(*corev1.Pod)
		waits bool
	}{
		"a pod that is to be evicted": {func(*corev1.Pod) {}, true},
		"a pod that has ended":        {func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }, true},
		"a pod that never ends":       {func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(-time.Hour))) }, false},
		"a DaemonSet's pod":           {daemon, false},
		"a claim in another namespace": {func(pod *corev1.Pod) {
			daemon(pod)
			pod.Namespace = "other"
		}, true},
		"a DaemonSet's ephemeral volume": {func(pod *corev1.Pod) {
			daemon(pod)
			pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}
		}, false},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data"}}
		pod.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db-data"}
		c.edit(pod)
		pods := []*corev1.Pod{pod}
		if got := volumes.ToDetach("win", pods, Evictable(pods, true, time.Now())); (len(got) == 1) != c.waits {
			t.Errorf("%s: the drain waits for %v", name, got)
		}
	}
	if got := volumes.ToDetach("another", nil, nil); len(got) > 0 {
		t.Errorf("another node waits for %v", got)
	}
}

package nodepods

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichPodsKeepANodeFromBeingDrained(t *testing.T) {
	ownedBy := func(kind string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}
	}
	replica := metav1.ObjectMeta{OwnerReferences: ownedBy("ReplicaSet")}
	pinnedReplica := metav1.ObjectMeta{
		OwnerReferences: replica.OwnerReferences,
		ManagedFields:   []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}},
	}
	labelledReplica := metav1.ObjectMeta{
		OwnerReferences: replica.OwnerReferences,
		ManagedFields:   []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{"f:nodeName":{}}}}`)}},
	}
	terminating := metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}
	overdue := metav1.ObjectMeta{DeletionTimestamp: new(metav1.NewTime(time.Now().Add(-61 * time.Second)))}
	static := metav1.ObjectMeta{Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "hash"}}
	toleratesAll := corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}

	for name, c := range map[string]struct {
		pod       corev1.Pod
		deadNode  bool
		evictable bool
	}{
		"a replica":                            {pod: corev1.Pod{ObjectMeta: replica}, evictable: true},
		"a replica on a dead node":             {pod: corev1.Pod{ObjectMeta: replica}, deadNode: true, evictable: true},
		"a replica with a label nodeName":      {pod: corev1.Pod{ObjectMeta: labelledReplica}, evictable: true},
		"a bare pod that tolerates the cordon": {pod: corev1.Pod{Spec: toleratesAll}, evictable: true},
		"a terminating pod":                    {pod: corev1.Pod{ObjectMeta: terminating}, evictable: true},
		"a terminating pod on a dead node":     {pod: corev1.Pod{ObjectMeta: terminating}, deadNode: true},
		"a pod that never ends":                {pod: corev1.Pod{ObjectMeta: overdue}},
		"a finished pod":                       {pod: corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodSucceeded}}},
		"a DaemonSet's pod":                    {pod: corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: ownedBy("DaemonSet")}}},
		"a static pod":                         {pod: corev1.Pod{ObjectMeta: static}},
		"a replica that tolerates the cordon":  {pod: corev1.Pod{ObjectMeta: replica, Spec: toleratesAll}},
		"a replica whose template names it":    {pod: corev1.Pod{ObjectMeta: pinnedReplica}},
	} {
		if got := len(Evictable([]*corev1.Pod{&c.pod}, !c.deadNode, time.Now())) == 1; got != c.evictable {
			t.Errorf("%s: evictable is %t, want %t", name, got, c.evictable)
		}
	}
}

package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// terminationPatience is how long a drain waits for a pod beyond its grace period.
const terminationPatience = time.Minute

// DrainMayPassOver reports whether a deleted pod has ended, or is so far past its grace period that only a reboot will end it.
func DrainMayPassOver(pod *corev1.Pod, now time.Time) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return ended || now.After(pod.DeletionTimestamp.Add(terminationPatience))
}

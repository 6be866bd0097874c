package kubelet

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

// ShutdownAnnotation on a pod says how long its containers take to exit once
// asked, as a Go duration. They are killed when the grace period ends first.
const ShutdownAnnotation = "lab.casement.dev/shutdown"

// runPods starts the pods bound to this node, and ends those being deleted.
func (k *kubelet) runPods(ctx context.Context) {
	changed := make(chan struct{}, 1)
	pods := k.watch(ctx, "pods", &corev1.Pod{}, fields.OneTermEqualSelector("spec.nodeName", k.nodeName), changed)
	asked := map[types.UID]time.Time{}
	k.podIPs = map[types.UID]string{}
	var again <-chan time.Time
	for {
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
			return
		}
		again = nil
		k.removeSandboxes(pods.List())
		for _, item := range pods.List() {
			done, err := k.syncPod(ctx, item.(*corev1.Pod), asked)
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				k.log.Error("Error syncing pod", "err", err)
			}
			if err != nil || !done {
				again = time.After(250 * time.Millisecond)
			}
		}
	}
}

// syncPod takes a pod's next step. asked holds when each was told to stop.
func (k *kubelet) syncPod(ctx context.Context, pod *corev1.Pod, asked map[types.UID]time.Time) (done bool, err error) {
	client := k.client.CoreV1().Pods(pod.Namespace)
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	switch {
	case pod.DeletionTimestamp == nil && ended:
		return true, nil
	case pod.DeletionTimestamp == nil:
		return k.startPod(ctx, pod)
	case ended:
		delete(asked, pod.UID)
		return true, client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	}
	if asked[pod.UID].IsZero() {
		asked[pod.UID] = time.Now()
	}
	needs, _ := time.ParseDuration(pod.Annotations[ShutdownAnnotation])
	grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
	if time.Since(asked[pod.UID]) < min(needs, grace) {
		return false, nil
	}
	_, err = client.UpdateStatus(ctx, terminated(pod, needs > grace), metav1.UpdateOptions{})
	return true, err
}

// startPod runs a pod that has a sandbox, and says of one that has none why not.
func (k *kubelet) startPod(ctx context.Context, pod *corev1.Pod) (done bool, err error) {
	client := k.client.CoreV1().Pods(pod.Namespace)
	if k.podIPs[pod.UID] == "" {
		address, failure := k.host.Sandboxes.Ensure(pod)
		if failure != nil {
			return false, k.reportNoSandbox(ctx, pod, failure)
		}
		k.podIPs[pod.UID] = cmp.Or(address, k.nodeIP)
	}
	statuses := pod.Status.ContainerStatuses
	if !isReady(pod) || len(statuses) == 0 || pod.Status.PodIP != k.podIPs[pod.UID] || statuses[0].ContainerID != k.containerID(pod) {
		_, err = client.UpdateStatus(ctx, k.running(pod), metav1.UpdateOptions{})
	}
	return true, err
}

// removeSandboxes frees the sandboxes of pods that are gone.
func (k *kubelet) removeSandboxes(pods []any) {
	for uid := range k.podIPs {
		if !slices.ContainsFunc(pods, func(pod any) bool { return pod.(*corev1.Pod).UID == uid }) {
			k.host.Sandboxes.Remove(uid)
			delete(k.podIPs, uid)
		}
	}
}

// reportNoSandbox leaves the pod at ContainerCreating. As with the real kubelet, only an Event has the cause.
func (k *kubelet) reportNoSandbox(ctx context.Context, pod *corev1.Pod, failure error) error {
	if have := pod.Status.ContainerStatuses; len(have) > 0 && have[0].State.Waiting != nil {
		return nil
	}
	k.log.Error("Failed to create sandbox for pod", "pod", pod.Name, "err", failure)
	_, err := k.client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: "kubelet", Host: k.nodeName},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox",
		Message: "Failed to create pod sandbox: " + failure.Error(),
		Count:   1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	creating := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	_, err = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, withState(pod, corev1.PodPending, creating), metav1.UpdateOptions{})
	return err
}

// containerID differs after a boot, which no container outlives.
func (k *kubelet) containerID(pod *corev1.Pod) string {
	return "containerd://" + string(pod.UID) + "-" + k.host.BootID
}

func isReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (k *kubelet) running(pod *corev1.Pod) *corev1.Pod {
	now := metav1.NewTime(k.host.Now())
	pod = withState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}})
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].ContainerID = k.containerID(pod)
	}
	pod.Status.HostIP, pod.Status.HostIPs = k.nodeIP, []corev1.HostIP{{IP: k.nodeIP}}
	pod.Status.PodIP = k.podIPs[pod.UID]
	pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = &now
	}
	return pod
}

func terminated(pod *corev1.Pod, killed bool) *corev1.Pod {
	phase, end := corev1.PodSucceeded, &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}
	if killed {
		phase, end.Reason, end.ExitCode = corev1.PodFailed, "Error", 137
	}
	return withState(pod, phase, corev1.ContainerState{Terminated: end})
}

// withState returns a copy of pod in which every container is in one state.
func withState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) *corev1.Pod {
	pod = pod.DeepCopy()
	running, ready := phase == corev1.PodRunning, corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = phase, nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	own := []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady}
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return slices.Contains(own, c.Type) })
	for _, kind := range own {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: ready, LastTransitionTime: metav1.Now()})
	}
	return pod
}

package podcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/internal/text"
)

const maxComplaint = 600

// State is how far a test pod has come. The zero value is a pod that is still starting.
type State struct {
	// Passed is true for a pod that is Ready with an address or, if it runs to completion, has succeeded.
	Passed bool
	// Ended is true for a pod that will never pass.
	Ended bool
	// Complaint is what the kubelet says is wrong, if anything.
	Complaint string
}

// Evaluate reads a test pod and the Events about it.
func Evaluate(pod *corev1.Pod, events []*corev1.Event) State {
	staysUp := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	if pod.Status.Phase == corev1.PodSucceeded && !staysUp || staysUp && isReady(pod) && pod.Status.PodIP != "" {
		return State{Passed: true}
	}
	return State{
		Ended:     pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
		Complaint: Complaint(pod, events),
	}
}

// Complaint gives the kubelet's own words. Only an Event tells of a sandbox that cannot be made, or of a failed probe.
func Complaint(pod *corev1.Pod, events []*corev1.Event) string {
	words := because(pod.Status.Reason, pod.Status.Message)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		words = cmp.Or(words, containerComplaint(c))
	}
	return text.Line(cmp.Or(words, lastWarning(pod, events)), maxComplaint)
}

func containerComplaint(c corev1.ContainerStatus) string {
	if c.State.Running != nil && c.Ready {
		return ""
	}
	if end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); end != nil && end.ExitCode != 0 {
		return because(fmt.Sprintf("container %s exited with code %d", c.Name, end.ExitCode), cmp.Or(end.Message, end.Reason))
	}
	if waiting := c.State.Waiting; waiting != nil && waiting.Message != "" {
		return because(waiting.Reason, waiting.Message)
	}
	return ""
}

func lastWarning(pod *corev1.Pod, events []*corev1.Event) string {
	warnings := slices.DeleteFunc(slices.Clone(events), func(e *corev1.Event) bool {
		return e.Type != corev1.EventTypeWarning || e.InvolvedObject.UID != pod.UID
	})
	if len(warnings) == 0 {
		return ""
	}
	last := slices.MaxFunc(warnings, func(a, b *corev1.Event) int {
		return cmp.Or(lastSeen(a).Compare(lastSeen(b)), strings.Compare(a.Name, b.Name))
	})
	return because(last.Reason, last.Message)
}

func lastSeen(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	if !e.LastTimestamp.IsZero() {
		return e.LastTimestamp.Time
	}
	return e.EventTime.Time
}

func because(what, why string) string {
	if what == "" || why == "" {
		return what + why
	}
	return what + ": " + why
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

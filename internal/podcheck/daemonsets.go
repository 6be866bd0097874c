package podcheck

import (
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/podnetwork"
)

// AwaitedDaemonSets describes, sorted, each HostProcess DaemonSet that lacks a pod on the node that is Ready since this boot.
// pods are the node's, and facts its host's.
func AwaitedDaemonSets(node *corev1.Node, facts *v1alpha1.Facts, sets []*appsv1.DaemonSet, pods []*corev1.Pod) []string {
	var awaited []string
	hasPod := map[types.UID]bool{}
	for _, pod := range pods {
		owner := metav1.GetControllerOf(pod)
		if owner == nil || owner.Kind != "DaemonSet" || pod.DeletionTimestamp != nil || !podnetwork.IsHostProcess(&pod.Spec) {
			continue
		}
		hasPod[owner.UID] = true
		name := "pod " + pod.Namespace + "/" + pod.Name
		if !isReady(pod) {
			awaited = append(awaited, because(name+" is not Ready", Complaint(pod, nil)))
		} else if !startedSince(pod, bootTime(facts)) {
			awaited = append(awaited, name+" has not started since the host booted")
		}
	}
	for _, set := range sets {
		if !hasPod[set.UID] && podnetwork.IsHostProcess(&set.Spec.Template.Spec) && belongsOn(set, node) {
			awaited = append(awaited, "DaemonSet "+set.Namespace+"/"+set.Name+" has no pod on the node")
		}
	}
	slices.Sort(awaited)
	return awaited
}

// bootTime is by the host's clock, as containers' start times are. It is zero if unknown.
func bootTime(facts *v1alpha1.Facts) time.Time {
	if facts == nil || facts.BootedAt == nil {
		return time.Time{}
	}
	// Setting the clock forward moves the boot time, and not the times that were noted before.
	if started := facts.KubeletStarted; started != nil && started.Time.Before(facts.BootedAt.Time) {
		return started.Truncate(time.Second)
	}
	return facts.BootedAt.Time
}

// startedSince tells a pod's present status from the one that the last boot left behind.
func startedSince(pod *corev1.Pod, boot time.Time) bool {
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Running == nil || c.State.Running.StartedAt.Time.Before(boot)
	})
}

// belongsOn reports whether the DaemonSet controller will put a pod on the node.
func belongsOn(set *appsv1.DaemonSet, node *corev1.Node) bool {
	spec := set.Spec.Template.Spec
	if set.DeletionTimestamp != nil || spec.NodeName != "" && spec.NodeName != node.Name {
		return false
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}).Match(node)
	_, repelled := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, spec.Tolerations, keepsDaemonsAway, true)
	return err == nil && matches && !repelled
}

// keepsDaemonsAway leaves out the taints that the controller tolerates by itself, and the one that outlasts NotReady by a moment.
func keepsDaemonsAway(t *corev1.Taint) bool {
	passing := strings.HasPrefix(t.Key, "node.kubernetes.io/") && t.Key != corev1.TaintNodeOutOfService
	return t.Effect != corev1.TaintEffectPreferNoSchedule && !passing
}

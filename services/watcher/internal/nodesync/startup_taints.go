package nodesync

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// setStartupTaints gives a joining Node each taint once. The record of that is in the same patch,
// so a taint that its controller lifts before the join ends is not put back.
func setStartupTaints(n *corev1.Node, taints []corev1.Taint) {
	if !nodes.Joining(n) {
		return
	}
	set := strings.Fields(n.Annotations[v1alpha1.NodeAnnotationStartupTaints])
	for _, t := range taints {
		if name := t.Key + ":" + string(t.Effect); !slices.Contains(set, name) {
			set = append(set, name)
			n.Spec.Taints = withTaint(n.Spec.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, v1alpha1.NodeAnnotationStartupTaints, strings.Join(set, " "))
		}
	}
}

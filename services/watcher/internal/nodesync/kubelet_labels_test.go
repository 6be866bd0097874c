package nodesync

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAKubeletsLabelThatAPoolOnceSetIsNotDeleted(t *testing.T) {
	node := new(corev1.Node)
	node.Labels = map[string]string{corev1.LabelOSStable: "windows", "team": "web"}
	syncLabels(node, nil, []string{corev1.LabelOSStable, "team"})
	if want := map[string]string{corev1.LabelOSStable: "windows"}; !maps.Equal(node.Labels, want) {
		t.Errorf("got %v, want %v", node.Labels, want)
	}
}

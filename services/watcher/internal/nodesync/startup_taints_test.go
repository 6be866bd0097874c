package nodesync

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestAStartupTaintIsSetOnceAndOnlyOnAJoiningNode(t *testing.T) {
	joining := corev1.Taint{Key: v1alpha1.NodeTaintJoining, Effect: corev1.TaintEffectNoSchedule}
	agent := corev1.Taint{Key: "example.com/agent", Value: "starting", Effect: corev1.TaintEffectNoSchedule}
	disks := corev1.Taint{Key: "example.com/disks", Effect: corev1.TaintEffectNoExecute}
	node := new(corev1.Node)
	for _, c := range []struct {
		when            string
		has, pool, want []corev1.Taint
	}{
		{"in service", nil, []corev1.Taint{agent}, nil},
		{"joining", []corev1.Taint{joining}, []corev1.Taint{agent}, []corev1.Taint{joining, agent}},
		{"lifted during the join", []corev1.Taint{joining}, []corev1.Taint{agent}, []corev1.Taint{joining}},
		{"another is added", []corev1.Taint{joining}, []corev1.Taint{agent, disks}, []corev1.Taint{joining, disks}},
	} {
		node.Spec.Taints = c.has
		if setStartupTaints(node, c.pool); !slices.Equal(node.Spec.Taints, c.want) {
			t.Errorf("%s: got %v, want %v", c.when, node.Spec.Taints, c.want)
		}
	}
}

package controller

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
)

// oneNode is an API server that has this Node, or none.
type oneNode struct {
	client.Reader
	node *corev1.Node
}

func (s oneNode) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if s.node == nil {
		return apierrors.NewNotFound(corev1.Resource("nodes"), key.Name)
	}
	s.node.DeepCopyInto(into.(*corev1.Node))
	return nil
}

func TestARemovalDoesNotEndWhileTheAPIServerHasANodeThatTheWatchLacks(t *testing.T) {
	host := &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{HostID: "ours", NodeName: "win"}}
	registeredAs := func(id string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.NodeLabelRegisteredAs: id}}}
	}
	for node, ends := range map[*corev1.Node]bool{nil: true, registeredAs("another"): true, registeredAs("ours"): false} {
		if err := confirmNodeIsGone(t.Context(), oneNode{node: node}, host); (err == nil) != ends {
			t.Errorf("with the Node %v: got %v", node, err)
		}
	}
}

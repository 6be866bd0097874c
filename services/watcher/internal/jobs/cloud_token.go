package jobs

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

const (
	// cloudTokenLife lets a host outlast a long outage of Casement. A cluster may grant less.
	cloudTokenLife    = 30 * 24 * time.Hour
	cloudTokenRenewal = 24 * time.Hour
)

// addCloudToken puts a new token in each live part that is sent to a host that needs one.
func (s *ClaimServer) addCloudToken(ctx context.Context, h *v1alpha1.WindowsHost, live *casementv1.Live) error {
	node := s.Nodes.Get(h.Status.NodeName)
	if !plan.TakesCloudToken(live) || !nodes.Owned(node, &h.Status) {
		return nil
	}
	token, err := s.issueCloudToken(ctx, node)
	if err != nil {
		s.Log.Warn("cannot issue a token for cloud-node-manager", "host", h.Name, "error", err)
		return err
	}
	token.AddTo(live)
	return nil
}

// issueCloudToken returns a token that names the Node, and that the Node's deletion revokes.
func (s *ClaimServer) issueCloudToken(ctx context.Context, node *corev1.Node) (plan.CloudToken, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: openshift.CloudNodeManager}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(cloudTokenLife.Seconds())),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
	}}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return plan.CloudToken{}, fmt.Errorf("request a token for ServiceAccount %s: %w", account.Name, err)
	}
	granted := time.Duration(*request.Spec.ExpirationSeconds) * time.Second
	return plan.CloudToken{
		Value:   request.Status.Token,
		NodeUID: string(node.UID),
		RenewAt: time.Now().Add(min(cloudTokenRenewal, granted/3)),
	}, nil
}

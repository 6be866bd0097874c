// Package csrpolicy decides which certificates a host's kubelet may have. csr-approver checks a request's form, and asks here.
package csrpolicy

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Authorizer answers csr-approver while this watcher leads.
type Authorizer struct {
	// Client reads with no cache.
	Client  client.Reader
	Hosts   cache.Store[*v1alpha1.WindowsHost]
	Nodes   cache.Reader[*corev1.Node]
	Cluster func() plan.Cluster
	// WantProbe has a host probed again.
	WantProbe func(*v1alpha1.WindowsHost)
	// Answered is told of each answer about a serving certificate. The finding is zero if there was no objection.
	Answered func(*v1alpha1.WindowsHost, reason.Finding)
}

// Authorize says which host is the node in a request, and objects to a token or a name that is not that host's.
func (a *Authorizer) Authorize(ctx context.Context, from bus.User, request *casementv1.AuthorizeRequest) *casementv1.AuthorizeResponse {
	if from != bus.Approver {
		return &casementv1.AuthorizeResponse{Error: "only csr-approver may ask"}
	}
	var response *casementv1.AuthorizeResponse
	err := cache.RetryOnConflict(func() (err error) {
		response, err = a.evaluate(ctx, request)
		return err
	})
	if err != nil {
		return &casementv1.AuthorizeResponse{Error: err.Error()}
	}
	return response
}

func (a *Authorizer) evaluate(ctx context.Context, request *casementv1.AuthorizeRequest) (*casementv1.AuthorizeResponse, error) {
	h := a.hostOfNode(request.GetNodeName())
	if h == nil {
		return a.unknownNode(request), nil
	}
	check := a.checkNames
	if request.GetCredentialId() != "" {
		check = a.spend
	}
	objection, err := check(ctx, h, request)
	if err == nil && len(request.GetDnsNames())+len(request.GetIpAddresses()) > 0 {
		a.Answered(h, objection)
	}
	response := &casementv1.AuthorizeResponse{Host: h.Name}
	if objection.Found() {
		response.Objection = &casementv1.Failure{Reason: string(objection.Code), Message: objection.Message}
	}
	return response, err
}

// unknownNode has the approver ask again about a Node with our labels, which is between a lost status and its rebuilding.
func (a *Authorizer) unknownNode(request *casementv1.AuthorizeRequest) *casementv1.AuthorizeResponse {
	n := a.Nodes.Get(request.GetNodeName())
	if request.GetCredentialId() == "" && n != nil && n.Labels[v1alpha1.NodeLabelHostID] != "" {
		return &casementv1.AuthorizeResponse{Error: "the node's host is not identified yet"}
	}
	return &casementv1.AuthorizeResponse{}
}

// hostOfNode is nil also when a stranger's Node has the host's node name.
func (a *Authorizer) hostOfNode(name string) *v1alpha1.WindowsHost {
	node := a.Nodes.Get(name)
	for _, h := range a.Hosts.All() {
		if s := &h.Status; s.NodeName == name && s.HostID != "" && s.Facts != nil && (node == nil || nodes.BelongsTo(node, s.HostID)) {
			return h
		}
	}
	return nil
}

// spend lets the host's open token pay for one request. Asking about that same request again is fine.
func (a *Authorizer) spend(ctx context.Context, h *v1alpha1.WindowsHost, request *casementv1.AuthorizeRequest) (reason.Finding, error) {
	join, uid := h.Status.Join, request.GetRequestUid()
	switch {
	case join == nil || join.ID != request.GetCredentialId() || uid == "":
		return reason.CredentialMismatch.Findingf("the token is not the one issued for node %s", h.Status.NodeName), nil
	case join.SpentBy == uid:
		return reason.Finding{}, nil
	case join.SpentBy != "":
		return reason.CredentialMismatch.Findingf("the token for node %s has been used already", h.Status.NodeName), nil
	}
	after := h.DeepCopy()
	after.Status.Join.SpentBy = uid
	_, err := a.Hosts.UpdateStatus(ctx, h, after)
	return reason.Finding{}, err
}

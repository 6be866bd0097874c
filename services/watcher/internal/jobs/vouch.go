package jobs

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// vouch answers the approver's question: who may be this node, and under which names?
func (d *ClaimServer) vouch(ctx context.Context, from bus.User, request *casementv1.VouchRequest) *casementv1.VouchResponse {
	if from != bus.Approver {
		return &casementv1.VouchResponse{Error: "only csr-approver may ask"}
	}
	response := new(casementv1.VouchResponse)
	err := retry.OnError(untilCurrent, apierrors.IsConflict, func() (err error) {
		h := d.hostOfNode(request.GetNodeName())
		if h == nil {
			response = new(casementv1.VouchResponse)
			return nil
		}
		var objection reason.Finding
		if request.GetCredentialId() != "" {
			objection, err = d.spend(ctx, h, request)
		} else {
			objection, err = d.checkNames(ctx, h, request)
		}
		response = &casementv1.VouchResponse{Host: h.Name}
		if objection.Found() {
			response.Objection = &casementv1.Failure{Reason: string(objection.Code), Message: objection.Message}
		}
		return err
	})
	if err != nil {
		return &casementv1.VouchResponse{Error: err.Error()}
	}
	// A Node with our labels and no host is between a lost status and its rebuilding.
	if n := d.Nodes.Get(request.GetNodeName()); response.GetHost() == "" && request.GetCredentialId() == "" && n != nil && n.Labels[v1alpha1.NodeLabelHostID] != "" {
		response.Error = "the node's host is not identified yet"
	}
	return response
}

// hostOfNode is nil also when a stranger's Node has the host's node name.
func (d *ClaimServer) hostOfNode(name string) *v1alpha1.WindowsHost {
	node := d.Nodes.Get(name)
	for _, h := range d.Hosts.All() {
		if s := &h.Status; s.NodeName == name && s.HostID != "" && s.Facts != nil && (node == nil || nodes.BelongsTo(node, s.HostID)) {
			return h
		}
	}
	return nil
}

// spend lets the host's open token pay for one request. Asking about that same request again is fine.
func (d *ClaimServer) spend(ctx context.Context, h *v1alpha1.WindowsHost, request *casementv1.VouchRequest) (reason.Finding, error) {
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
	_, err := d.Hosts.UpdateStatus(ctx, h, after)
	return reason.Finding{}, err
}

package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/jointoken"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

// ClaimServer hands recorded operations to workers while this watcher leads.
type ClaimServer struct {
	Conn *nats.Conn
	// Client reads with no cache.
	Client     client.Client
	Namespace  string
	Hosts      cache.Store[*v1alpha1.WindowsHost]
	Nodes      cache.Reader[*corev1.Node]
	JoinTokens *jointoken.Issuer
	Memory     *Memory
	// View returns what assignments are made from. It is never older than a status that relies on it.
	View func() *revisions.View
	Log  *slog.Logger
	// Changed, if set, is called when a worker's request changes what Memory knows of a host.
	Changed func(host string)
}

// Serve answers until ctx ends.
func (s *ClaimServer) Serve(ctx context.Context) error {
	return errors.Join(
		bus.Serve(ctx, s.Conn, bus.Claim, bus.Leader, s.claim),
		bus.Serve(ctx, s.Conn, bus.Renew, bus.Leader, s.renew),
		bus.Serve(ctx, s.Conn, bus.Report, bus.Leader, s.report),
	)
}

func (s *ClaimServer) claim(ctx context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	if fault := s.Memory.versions.check(from, request.GetProtocol(), time.Now()); fault.Found() {
		return &casementv1.ClaimResponse{Error: fault.Message}
	}
	var response *casementv1.ClaimResponse
	err := cache.RetryOnConflict(func() (err error) {
		response, err = s.tryClaim(ctx, from, request)
		return err
	})
	if err != nil {
		s.Log.Debug("cannot grant a claim", "host", request.GetJob().GetHost(), "error", err)
		return &casementv1.ClaimResponse{Error: err.Error()}
	}
	return response
}

// tryClaim is a compare-and-swap on the host's status, so two workers can never both hold an operation.
func (s *ClaimServer) tryClaim(ctx context.Context, from bus.User, request *casementv1.ClaimRequest) (*casementv1.ClaimResponse, error) {
	before := s.Hosts.Get(request.GetJob().GetHost())
	if refusal := refuse(before, from, request, false); refusal != "" {
		return &casementv1.ClaimResponse{Refusal: refusal}, nil
	}
	response, err := s.assign(before)
	if err != nil || response.GetRefusal() != "" {
		return response, err
	}
	if err := s.checkSize(before, response); err != nil {
		return nil, err
	}
	h := before.DeepCopy()
	op := h.Status.Operation
	op.Worker = string(from)
	op.Claimant = request.GetClaimant()
	op.ClaimedAt = new(metav1.Now())
	h.Status.Sequence++
	response.Sequence = uint64(h.Status.Sequence)
	response.Ttl = durationpb.New(s.Memory.ttl)
	if a := response.GetHost(); a != nil {
		a.Request.Sequence = response.GetSequence()
		if err := s.addCloudToken(ctx, h, a.GetRequest().GetPlan().GetLive()); err != nil {
			return nil, err
		}
		if jointoken.Needed(h) {
			if a.Request.JoinToken, h.Status.Join, err = s.JoinTokens.Issue(ctx, h); err != nil {
				s.Log.Warn("cannot issue a join token", "host", h.Name, "error", err)
				return nil, err
			}
		}
	}
	s.Memory.heardFrom(h)
	if _, err := s.Hosts.UpdateStatus(ctx, before, h); err != nil {
		return nil, err
	}
	return response, nil
}

// checkSize keeps a claim from being recorded when NATS would drop its answer.
func (s *ClaimServer) checkSize(h *v1alpha1.WindowsHost, response *casementv1.ClaimResponse) error {
	const roomForTokens = 8 << 10
	size, limit := int64(proto.Size(response)+roomForTokens), s.Conn.MaxPayload()
	if size <= limit {
		return nil
	}
	why := reason.NATSUnavailable.Findingf("the host's plan needs a message of %d KiB, and NATS's max_payload is %d KiB",
		size>>10+1, limit>>10)
	if s.Memory.noteTooLarge(h, why) {
		s.changed(h.Name)
	}
	return errors.New(why.Message)
}

func (s *ClaimServer) changed(host string) {
	if s.Changed != nil {
		s.Changed(host)
	}
}

func (s *ClaimServer) assign(h *v1alpha1.WindowsHost) (*casementv1.ClaimResponse, error) {
	view := s.View()
	node := s.Nodes.Get(h.Status.NodeName)
	if !MayClaim(h.Status.Operation, node) {
		return &casementv1.ClaimResponse{Refusal: "the node is no longer cordoned"}, nil
	}
	if h.Status.Operation.Verb != v1alpha1.VerbDrain {
		a, err := HostAssignment(view, h)
		return &casementv1.ClaimResponse{Assignment: &casementv1.ClaimResponse_Host{Host: a}}, err
	}
	if !nodes.BelongsTo(node, h.Status.HostID) {
		return &casementv1.ClaimResponse{Refusal: "the host has no Node"}, nil
	}
	a, err := drainAssignment(view, h, node)
	return &casementv1.ClaimResponse{Assignment: &casementv1.ClaimResponse_Drain{Drain: a}}, err
}

func (s *ClaimServer) renew(_ context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	h := s.Hosts.Get(request.GetJob().GetHost())
	if refusal := refuse(h, from, request, true); refusal != "" {
		return &casementv1.ClaimResponse{Refusal: refusal}
	}
	s.Memory.heardFrom(h)
	return &casementv1.ClaimResponse{Sequence: uint64(h.Status.Sequence), Ttl: durationpb.New(s.Memory.ttl)}
}

// refuse says why a job may not be claimed or renewed by this worker.
func refuse(h *v1alpha1.WindowsHost, from bus.User, request *casementv1.ClaimRequest, renewing bool) string {
	if h == nil || h.Status.Operation == nil || h.Status.Operation.ID != request.GetJob().GetOperation() {
		return "the operation is over"
	}
	op, claimant := h.Status.Operation, request.GetClaimant()
	switch {
	case claimant == "" || len(claimant) > 64 || request.GetJob().GetVerb() != wireVerb(op.Verb):
		return "the request does not match the operation"
	case op.ClaimedAt != nil && (op.Worker != string(from) || op.Claimant != claimant):
		return "another worker has the operation"
	case op.ClaimedAt == nil && renewing:
		return "the operation is not claimed"
	case op.ClaimedAt == nil && from != WorkerFor(h):
		return "the operation is for another site or service"
	}
	return ""
}

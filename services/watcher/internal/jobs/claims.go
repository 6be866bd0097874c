package jobs

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// ClaimServer answers the workers and the approver while this watcher leads.
type ClaimServer struct {
	Conn *nats.Conn
	// Client reads with no cache.
	Client client.Client
	Hosts  *cache.Cache[*v1alpha1.WindowsHost]
	Nodes  *cache.Cache[*corev1.Node]
	Tokens *Tokens
	Memory *Memory
	Log    *slog.Logger

	view atomic.Pointer[View]
}

// untilCurrent waits for the watch to bring the version that a write lost to.
var untilCurrent = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 9}

// Show sets what assignments are made from. It must come before Open, and before any status that relies on it.
func (d *ClaimServer) Show(v *View) { d.view.Store(v) }

// Open answers until ctx ends.
func (d *ClaimServer) Open(ctx context.Context) error {
	return errors.Join(
		bus.Serve(ctx, d.Conn, bus.Claim, bus.Leader, d.claim),
		bus.Serve(ctx, d.Conn, bus.Renew, bus.Leader, d.renew),
		bus.Serve(ctx, d.Conn, bus.Vouch, bus.Leader, d.vouch),
	)
}

func (d *ClaimServer) claim(ctx context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	if fault := d.Memory.versions.check(from, request.GetProtocol(), time.Now()); fault.Found() {
		return &casementv1.ClaimResponse{Error: fault.Message}
	}
	var response *casementv1.ClaimResponse
	err := retry.OnError(untilCurrent, apierrors.IsConflict, func() (err error) {
		response, err = d.tryClaim(ctx, from, request)
		return err
	})
	if err != nil {
		d.Log.Debug("cannot grant a claim", "host", request.GetJob().GetHost(), "error", err)
		return &casementv1.ClaimResponse{Error: err.Error()}
	}
	return response
}

// tryClaim is a compare-and-swap on the host's status, so two workers can never both hold an operation.
func (d *ClaimServer) tryClaim(ctx context.Context, from bus.User, request *casementv1.ClaimRequest) (*casementv1.ClaimResponse, error) {
	before := d.Hosts.Get(request.GetJob().GetHost())
	if refusal := refuse(before, from, request, false); refusal != "" {
		return &casementv1.ClaimResponse{Refusal: refusal}, nil
	}
	response, err := d.assign(before)
	if err != nil || response.GetRefusal() != "" {
		return response, err
	}
	h := before.DeepCopy()
	op := h.Status.Operation
	op.Worker, op.Claimant, op.ClaimedAt = string(from), request.GetClaimant(), new(metav1.Now())
	h.Status.Sequence++
	response.Sequence, response.Ttl = uint64(h.Status.Sequence), durationpb.New(d.Memory.ttl)
	if a := response.GetHost(); a != nil {
		a.Request.Sequence = response.GetSequence()
		if err := d.addCloudToken(ctx, h, a.GetRequest().GetPlan().GetLive()); err != nil {
			return nil, err
		}
		if Joins(h) {
			if a.Request.JoinToken, h.Status.Join, err = d.Tokens.Mint(ctx, h); err != nil {
				d.Log.Warn("cannot issue a join token", "host", h.Name, "error", err)
				return nil, err
			}
		}
	}
	d.Memory.heardFrom(h)
	if _, err := d.Hosts.UpdateStatus(ctx, before, h); err != nil {
		return nil, err
	}
	return response, nil
}

func (d *ClaimServer) assign(h *v1alpha1.WindowsHost) (*casementv1.ClaimResponse, error) {
	view, node := d.view.Load(), d.Nodes.Get(h.Status.NodeName)
	if !MayClaim(h.Status.Operation, node) {
		return &casementv1.ClaimResponse{Refusal: "the node is no longer cordoned"}, nil
	}
	if h.Status.Operation.Verb != v1alpha1.VerbDrain {
		a, err := view.HostAssignment(h)
		return &casementv1.ClaimResponse{Assignment: &casementv1.ClaimResponse_Host{Host: a}}, err
	}
	if !nodes.BelongsTo(node, h.Status.HostID) {
		return &casementv1.ClaimResponse{Refusal: "the host has no Node"}, nil
	}
	a, err := view.DrainAssignment(h, node)
	return &casementv1.ClaimResponse{Assignment: &casementv1.ClaimResponse_Drain{Drain: a}}, err
}

func (d *ClaimServer) renew(_ context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	h := d.Hosts.Get(request.GetJob().GetHost())
	if refusal := refuse(h, from, request, true); refusal != "" {
		return &casementv1.ClaimResponse{Refusal: refusal}
	}
	d.Memory.heardFrom(h)
	return &casementv1.ClaimResponse{Sequence: uint64(h.Status.Sequence), Ttl: durationpb.New(d.Memory.ttl)}
}

// refuse says why a job may not be claimed or renewed by this worker.
func refuse(h *v1alpha1.WindowsHost, from bus.User, request *casementv1.ClaimRequest, renewing bool) string {
	if h == nil || h.Status.Operation == nil || h.Status.Operation.ID != request.GetJob().GetOperation() {
		return "the operation is over"
	}
	op, claimant := h.Status.Operation, request.GetClaimant()
	switch {
	case claimant == "" || len(claimant) > 64 || request.GetJob().GetVerb() != verbs[op.Verb]:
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

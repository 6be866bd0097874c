package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ErrNoWorker means that no configurator of the site took an errand in time.
var ErrNoWorker = errors.New("no configurator of the host's site took the job")

// AdHoc sends configurators on looks that no status records, so that an idle fleet costs no API writes.
// Any replica may, leader or not.
type AdHoc struct {
	// Versions judges the claims on this replica's recorded jobs too.
	Versions Versions

	js      jetstream.JetStream
	replica string
	ttl     time.Duration

	mu   sync.Mutex
	open map[string]*errand
}

type errand struct {
	worker     bus.User
	verb       casementv1.Verb
	assignment *casementv1.HostAssignment
	claimant   string
	outcome    chan *casementv1.Outcome
}

// StartAdHoc answers for this replica's errands until ctx ends.
func StartAdHoc(ctx context.Context, js jetstream.JetStream, ttl time.Duration) (*AdHoc, error) {
	e := &AdHoc{js: js, replica: rand.Text(), ttl: ttl, open: map[string]*errand{}}
	return e, errors.Join(
		bus.Serve(ctx, js.Conn(), bus.Claim, e.replica, e.claim),
		bus.Serve(ctx, js.Conn(), bus.Renew, e.replica, e.claim),
		bus.Serve(ctx, js.Conn(), bus.Report, e.replica, e.report),
	)
}

// Run waits for the outcome of a probe, or of a request for a log, until ctx ends.
func (e *AdHoc) Run(ctx context.Context, host, site string, verb casementv1.Verb, a *casementv1.HostAssignment) (*casementv1.Outcome, error) {
	job := &casementv1.Job{Host: host, Operation: rand.Text(), Verb: verb, Replica: e.replica}
	one := &errand{worker: bus.Configurator(site), verb: verb, assignment: a, outcome: make(chan *casementv1.Outcome, 1)}
	e.mu.Lock()
	e.open[job.GetOperation()] = one
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.open, job.GetOperation())
	}()

	if err := within(ctx, func(ctx context.Context) error { return bus.CreateQueue(ctx, e.js, one.worker) }); err != nil {
		return nil, err
	}
	sequence, err := publish(ctx, e.js, one.worker, job)
	if err != nil {
		return nil, fmt.Errorf("queue the job: %w", err)
	}
	select {
	case outcome := <-one.outcome:
		return outcome, nil
	case <-ctx.Done():
	}
	e.mu.Lock()
	claimed := one.claimant != ""
	e.mu.Unlock()
	if claimed {
		return nil, ctx.Err()
	}
	// If it cannot be withdrawn, it is refused when it is claimed.
	_ = within(context.WithoutCancel(ctx), func(ctx context.Context) error {
		stream, err := e.js.Stream(ctx, bus.JobsStream)
		if err != nil {
			return err
		}
		return stream.DeleteMsg(ctx, sequence)
	})
	return nil, ErrNoWorker
}

func (e *AdHoc) claim(_ context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	if fault := e.Versions.check(from, request.GetProtocol(), time.Now()); fault.Found() {
		return &casementv1.ClaimResponse{Error: fault.Message}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	one := e.open[request.GetJob().GetOperation()]
	if one == nil || one.worker != from || one.verb != request.GetJob().GetVerb() || one.claimant != "" && one.claimant != request.GetClaimant() {
		return &casementv1.ClaimResponse{Refusal: "the errand is over, or another's"}
	}
	one.claimant = request.GetClaimant()
	return &casementv1.ClaimResponse{Ttl: durationpb.New(e.ttl), Assignment: &casementv1.ClaimResponse_Host{Host: one.assignment}}
}

func (e *AdHoc) report(_ context.Context, from bus.User, outcome *casementv1.Outcome) *casementv1.ReportResponse {
	e.mu.Lock()
	defer e.mu.Unlock()
	if one := e.open[outcome.GetOperation()]; one != nil && one.worker == from && len(one.outcome) == 0 {
		one.outcome <- outcome
	}
	return &casementv1.ReportResponse{}
}

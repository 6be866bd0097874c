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

// ErrNoWorker means that no configurator of the site took an ad-hoc job in time.
var ErrNoWorker = errors.New("no configurator of the host's site took the job")

// AdHoc runs probes and log requests that no status records, so that an idle fleet costs no API writes.
// Any replica may, leader or not.
type AdHoc struct {
	// Versions checks the claims on this replica's recorded jobs too.
	Versions Versions

	js      jetstream.JetStream
	replica string
	ttl     time.Duration

	mu   sync.Mutex
	open map[string]*adHocJob
}

type adHocJob struct {
	worker     bus.User
	verb       casementv1.Verb
	assignment *casementv1.HostAssignment
	claimant   string
	outcome    chan *casementv1.Outcome
}

// StartAdHoc answers for this replica's ad-hoc jobs until ctx ends.
func StartAdHoc(ctx context.Context, js jetstream.JetStream, ttl time.Duration) (*AdHoc, error) {
	r := &AdHoc{js: js, replica: rand.Text(), ttl: ttl, open: map[string]*adHocJob{}}
	return r, errors.Join(
		bus.Serve(ctx, js.Conn(), bus.Claim, r.replica, r.claim),
		bus.Serve(ctx, js.Conn(), bus.Renew, r.replica, r.claim),
		bus.Serve(ctx, js.Conn(), bus.Report, r.replica, r.report),
	)
}

// Run waits for the outcome of a probe, or of a request for a log, until ctx ends.
func (r *AdHoc) Run(
	ctx context.Context, host, site string, verb casementv1.Verb, a *casementv1.HostAssignment,
) (*casementv1.Outcome, error) {
	job := &casementv1.Job{Host: host, Operation: rand.Text(), Verb: verb, Replica: r.replica}
	one := &adHocJob{worker: bus.Configurator(site), verb: verb, assignment: a, outcome: make(chan *casementv1.Outcome, 1)}
	r.mu.Lock()
	r.open[job.GetOperation()] = one
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, job.GetOperation())
	}()

	sequence, err := r.publish(ctx, one.worker, job)
	if err != nil {
		return nil, err
	}
	for ctx.Err() == nil {
		select {
		case outcome := <-one.outcome:
			return outcome, nil
		case <-ctx.Done():
		case <-time.After(checkEvery):
			if !r.isClaimed(one) && r.isLost(ctx, sequence) {
				// After an error the old sequence number brings another try.
				if again, err := r.publish(ctx, one.worker, job); err == nil {
					sequence = again
				}
			}
		}
	}
	if r.isClaimed(one) {
		return nil, ctx.Err()
	}
	// If it cannot be withdrawn, it is refused when it is claimed.
	_ = within(context.WithoutCancel(ctx), func(ctx context.Context) error {
		stream, err := r.js.Stream(ctx, bus.JobsStream)
		if err != nil {
			return err
		}
		return stream.DeleteMsg(ctx, sequence)
	})
	return nil, ErrNoWorker
}

func (r *AdHoc) publish(ctx context.Context, worker bus.User, job *casementv1.Job) (uint64, error) {
	if err := within(ctx, func(ctx context.Context) error { return bus.CreateQueue(ctx, r.js, worker) }); err != nil {
		return 0, err
	}
	sequence, err := publish(ctx, r.js, worker, job)
	if err != nil {
		return 0, fmt.Errorf("queue the job: %w", err)
	}
	return sequence, nil
}

func (r *AdHoc) isClaimed(job *adHocJob) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return job.claimant != ""
}

// isLost reports whether a job has left the queue. A leader empties that when it starts, and when NATS has been away.
func (r *AdHoc) isLost(ctx context.Context, sequence uint64) bool {
	return errors.Is(within(ctx, func(ctx context.Context) error {
		stream, err := r.js.Stream(ctx, bus.JobsStream)
		if err == nil {
			_, err = stream.GetMsg(ctx, sequence)
		}
		return err
	}), jetstream.ErrMsgNotFound)
}

func (r *AdHoc) claim(_ context.Context, from bus.User, request *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	if fault := r.Versions.check(from, request.GetProtocol(), time.Now()); fault.Found() {
		return &casementv1.ClaimResponse{Error: fault.Message}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	one := r.open[request.GetJob().GetOperation()]
	if one == nil || !one.mayBeClaimed(from, request) {
		return &casementv1.ClaimResponse{Refusal: "the ad-hoc job is over, or another's"}
	}
	one.claimant = request.GetClaimant()
	return &casementv1.ClaimResponse{Ttl: durationpb.New(r.ttl), Assignment: &casementv1.ClaimResponse_Host{Host: one.assignment}}
}

func (j *adHocJob) mayBeClaimed(from bus.User, request *casementv1.ClaimRequest) bool {
	return j.worker == from && j.verb == request.GetJob().GetVerb() && (j.claimant == "" || j.claimant == request.GetClaimant())
}

func (r *AdHoc) report(_ context.Context, from bus.User, outcome *casementv1.Outcome) *casementv1.ReportResponse {
	r.mu.Lock()
	defer r.mu.Unlock()
	if one := r.open[outcome.GetOperation()]; one != nil && one.worker == from && len(one.outcome) == 0 {
		one.outcome <- outcome
	}
	return &casementv1.ReportResponse{}
}

package jobs

import (
	"cmp"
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

// ErrNotQueued means that NATS was down, or refused an ad-hoc job.
var ErrNotQueued = errors.New("NATS did not take the job")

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
	// queues holds the workers whose consumers are known to exist.
	queues map[bus.User]bool
}

type adHocJob struct {
	worker     bus.User
	verb       casementv1.Verb
	assignment *casementv1.HostAssignment
	claimant   string
	// claimed is closed by the first claim.
	claimed chan struct{}
	outcome chan *casementv1.Outcome
}

// StartAdHoc answers for this replica's ad-hoc jobs until ctx ends.
func StartAdHoc(ctx context.Context, js jetstream.JetStream, ttl time.Duration) (*AdHoc, error) {
	r := &AdHoc{js: js, replica: rand.Text(), ttl: ttl, open: map[string]*adHocJob{}, queues: map[bus.User]bool{}}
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
	return r.run(ctx, host, site, verb, a, func() {})
}

// Probe is Run for a probe. It calls claimed when a worker has taken the job, if one does.
func (r *AdHoc) Probe(ctx context.Context, host, site string, a *casementv1.HostAssignment, claimed func()) (*casementv1.Outcome, error) {
	return r.run(ctx, host, site, casementv1.Verb_VERB_PROBE, a, claimed)
}

func (r *AdHoc) run(
	ctx context.Context, host, site string, verb casementv1.Verb, a *casementv1.HostAssignment, claimed func(),
) (*casementv1.Outcome, error) {
	job := &casementv1.Job{Host: host, Operation: rand.Text(), Verb: verb, Replica: r.replica}
	one := &adHocJob{
		worker: bus.Configurator(site), verb: verb, assignment: a,
		claimed: make(chan struct{}), outcome: make(chan *casementv1.Outcome, 1),
	}
	r.mu.Lock()
	r.open[job.GetOperation()] = one
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, job.GetOperation())
	}()

	if err := r.awaitClaim(ctx, one, job); err != nil {
		return nil, err
	}
	claimed()
	select {
	case outcome := <-one.outcome:
		return outcome, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// awaitClaim keeps the job queued until a worker has claimed it.
func (r *AdHoc) awaitClaim(ctx context.Context, one *adHocJob, job *casementv1.Job) error {
	sequence, err := r.publish(ctx, one.worker, job)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotQueued, cmp.Or(bus.Ready(r.js.Conn())(), err))
	}
	for {
		select {
		case <-one.claimed:
			return nil
		case <-ctx.Done():
			if err := bus.Ready(r.js.Conn())(); err != nil {
				return fmt.Errorf("%w: %w", ErrNotQueued, err)
			}
			r.withdraw(context.WithoutCancel(ctx), sequence)
			return ErrNoWorker
		case <-time.After(checkEvery):
		}
		// After an error, either is tried again at the next check.
		_ = r.restoreQueue(ctx, one.worker)
		if r.isLost(ctx, sequence) && !r.isClaimed(one) {
			if again, err := r.publish(ctx, one.worker, job); err == nil {
				sequence = again
			}
		}
	}
}

// withdraw may fail, and the job is then refused when it is claimed.
func (r *AdHoc) withdraw(ctx context.Context, sequence uint64) {
	_ = within(ctx, func(ctx context.Context) error {
		stream, err := r.js.Stream(ctx, bus.JobsStream)
		if err != nil {
			return err
		}
		return stream.DeleteMsg(ctx, sequence)
	})
}

func (r *AdHoc) publish(ctx context.Context, worker bus.User, job *casementv1.Job) (uint64, error) {
	r.mu.Lock()
	known := r.queues[worker]
	r.mu.Unlock()
	if !known {
		if err := r.restoreQueue(ctx, worker); err != nil {
			return 0, err
		}
	}
	return publish(ctx, r.js, worker, job)
}

// restoreQueue makes the worker's consumer if it is missing. It looks first, since making one is a write that a NATS cluster must agree on.
func (r *AdHoc) restoreQueue(ctx context.Context, worker bus.User) error {
	err := within(ctx, func(ctx context.Context) error {
		if _, err := r.js.Consumer(ctx, bus.JobsStream, string(worker)); err == nil {
			return nil
		}
		return bus.CreateQueue(ctx, r.js, worker)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queues[worker] = err == nil
	return err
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
	if one.claimant == "" {
		one.claimant = request.GetClaimant()
		close(one.claimed)
	}
	return &casementv1.ClaimResponse{Ttl: durationpb.New(r.ttl), Assignment: &casementv1.ClaimResponse_Host{Host: one.assignment}}
}

func (j *adHocJob) mayBeClaimed(from bus.User, request *casementv1.ClaimRequest) bool {
	claimant := request.GetClaimant()
	return j.worker == from && j.verb == request.GetJob().GetVerb() && claimant != "" && (j.claimant == "" || j.claimant == claimant)
}

func (r *AdHoc) report(_ context.Context, from bus.User, outcome *casementv1.Outcome) *casementv1.ReportResponse {
	r.mu.Lock()
	defer r.mu.Unlock()
	if one := r.open[outcome.GetOperation()]; one != nil && one.worker == from && len(one.outcome) == 0 {
		one.outcome <- outcome
	}
	return &casementv1.ReportResponse{}
}

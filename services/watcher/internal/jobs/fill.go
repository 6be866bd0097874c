package jobs

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// parallelRequests bounds the requests to NATS that are open at once.
const parallelRequests = 32

// match withdraws the jobs that are no longer wanted, and publishes those that are, as far as their turn has come.
func (s *session) match(ctx context.Context, wanted map[job]bool) error {
	var unwanted []job
	for j := range s.queued {
		if claimed, still := wanted[j]; claimed {
			delete(s.queued, j)
		} else if !still {
			unwanted = append(unwanted, j)
		}
	}
	s.withdraw(ctx, unwanted)

	unpublished := map[bus.User][]job{}
	for j, claimed := range wanted {
		if claimed {
			continue
		}
		if err := s.createQueue(ctx, j.worker); err != nil {
			return err
		}
		if s.queued[j] == nil {
			unpublished[j.worker] = append(unpublished[j.worker], j)
		}
	}
	for worker, jobs := range unpublished {
		withdraw, publish := arrange(s.line(ctx, worker), jobs)
		s.withdraw(ctx, withdraw)
		for _, priority := range []casementv1.Priority{high, normal, low} {
			if err := s.publish(ctx, publish, priority); err != nil {
				return err
			}
		}
	}
	return nil
}

// line returns the worker's jobs that NATS has yet to hand out. One whose claim keeps failing is not among them, and so holds up no other.
func (s *session) line(ctx context.Context, worker bus.User) (line []job) {
	for j := range s.queued {
		if j.worker == worker {
			line = append(line, j)
		}
	}
	if len(line) == 0 {
		return nil
	}
	var handedOut uint64
	// With no answer, all are taken to be in line.
	_ = within(ctx, func(ctx context.Context) error {
		consumer, err := s.stream.Consumer(ctx, string(worker))
		if err == nil {
			handedOut = consumer.CachedInfo().Delivered.Stream
		}
		return err
	})
	return slices.DeleteFunc(line, func(j job) bool { return s.queued[j].sequence <= handedOut })
}

func (s *session) withdraw(ctx context.Context, jobs []job) {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, j := range jobs {
		sequence := s.queued[j].sequence
		delete(s.queued, j)
		group.Go(func() error {
			return within(ctx, func(ctx context.Context) error { return s.stream.DeleteMsg(ctx, sequence) })
		})
	}
	_ = group.Wait() // Mostly it is gone already. If it stays, a claim that comes too late is refused.
}

// publish queues those of the jobs that have this priority.
func (s *session) publish(ctx context.Context, jobs []job, priority casementv1.Priority) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, j := range jobs {
		if j.priority != priority {
			continue
		}
		q := &queued{checked: time.Now()}
		s.queued[j] = q
		group.Go(func() (err error) {
			message := &casementv1.Job{Host: j.host, Operation: j.operation, Verb: wireVerb(j.verb), Priority: j.priority}
			q.sequence, err = publish(ctx, s.js, j.worker, message)
			return err
		})
	}
	return group.Wait()
}

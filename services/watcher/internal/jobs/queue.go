package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

const (
	// checkEvery is how often the streams are checked to be the ones that the jobs went into.
	checkEvery = 2 * time.Second
	// suspectAfter is how long a job may go unclaimed before the queue is asked whether it still has it.
	suspectAfter = 10 * time.Second
)

// Queue keeps one job queued for each operation that is recorded and unclaimed, in order of priority. The end of a long line is held back.
// It works from the statuses alone, so whatever happens to NATS it can fill the queue again.
type Queue struct {
	// Health is told whether the queue can be filled.
	Health *NATSHealth

	js      jetstream.JetStream
	storage bus.Storage
	log     *slog.Logger
	changed cache.Signal

	mu sync.Mutex
	// wanted is by host.
	wanted map[string]wantedJob
}

type wantedJob struct {
	job
	claimed bool
}

// job is one operation for one worker.
type job struct {
	host, operation string
	verb            v1alpha1.Verb
	worker          bus.User
	priority        casementv1.Priority
	// created is in Unix seconds.
	created int64
}

// NewQueue returns a queue that does nothing until it is run.
func NewQueue(js jetstream.JetStream, storage bus.Storage, log *slog.Logger) *Queue {
	return &Queue{Health: new(NATSHealth), js: js, storage: storage, log: log, changed: cache.NewSignal(), wanted: map[string]wantedJob{}}
}

// Want takes the operation from a host's recorded status. h is nil for a host that is gone.
func (q *Queue) Want(name string, h *v1alpha1.WindowsHost) {
	var next wantedJob
	if h != nil && h.Status.Operation != nil {
		next = wantedJob{jobOf(h), h.Status.Operation.ClaimedAt != nil}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.wanted[name] == next {
		return
	}
	if q.wanted[name] = next; next == (wantedJob{}) {
		delete(q.wanted, name)
	}
	q.changed.Notify()
}

// Prepare makes the streams if that can be done at once, so that a new installation's first events are kept.
// Run does it again, and reports any fault.
func (q *Queue) Prepare(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if bus.Ready(q.js.Conn())() == nil {
		_ = bus.CreateStreams(ctx, q.js, q.storage)
	}
}

// Run works until ctx ends. listen is started afresh with each set of streams.
func (q *Queue) Run(ctx context.Context, listen func(context.Context) (stop func(), err error)) {
	var lastErr string
	var reconnects uint64
	for ctx.Err() == nil {
		if count := q.js.Conn().Stats().Reconnects; count != reconnects {
			reconnects = count
			q.Health.setDropsEvents(false) // A restart of NATS ends a write error.
		}
		began := time.Now()
		err := q.runSession(ctx, listen)
		if ctx.Err() != nil {
			return
		}
		q.Health.queueFailed(err, time.Now())
		if err.Error() != lastErr || time.Since(began) > time.Minute {
			q.log.Warn("filling the job queue again", "cause", err)
		}
		lastErr = err.Error()
		cache.Signal(nil).Wait(ctx, 250*time.Millisecond)
	}
}

// session lasts as long as one connection to one pair of streams.
type session struct {
	*Queue
	stream     jetstream.Stream
	created    [2]time.Time
	reconnects uint64
	consumers  map[bus.User]bool
	queued     map[job]*queued
}

type queued struct {
	sequence uint64
	checked  time.Time
}

func (q *Queue) newSession() *session {
	return &session{Queue: q, reconnects: q.js.Conn().Stats().Reconnects, consumers: map[bus.User]bool{}, queued: map[job]*queued{}}
}

func (q *Queue) runSession(ctx context.Context, listen func(context.Context) (func(), error)) error {
	s := q.newSession()
	if err := within(ctx, s.open); err != nil {
		return err
	}
	stop, err := listen(ctx)
	if err != nil {
		return err
	}
	defer stop()
	for checked := time.Now(); ctx.Err() == nil; q.changed.Wait(ctx, checkEvery/2) {
		if s.js.Conn().Stats().Reconnects != s.reconnects {
			return errors.New("NATS was away, and may have lost jobs")
		}
		if err := bus.Ready(s.js.Conn())(); err != nil {
			return err
		}
		if time.Since(checked) > checkEvery {
			if err := within(ctx, s.check); err != nil {
				return err
			}
			checked = time.Now()
		}
		if err := s.fill(ctx); err != nil {
			return fmt.Errorf("fill stream %s: %w", bus.JobsStream, err)
		}
		q.Health.queueFilled(time.Now())
	}
	return ctx.Err()
}

func within(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return f(ctx)
}

func (s *session) open(ctx context.Context) (err error) {
	if err := bus.Ready(s.js.Conn())(); err != nil {
		return err
	}
	if err := bus.CreateStreams(ctx, s.js, s.storage); err != nil {
		return err
	}
	if s.created, err = s.creationTimes(ctx); err != nil {
		return err
	}
	if s.stream, err = s.js.Stream(ctx, bus.JobsStream); err != nil {
		return err
	}
	if err := s.empty(ctx); err != nil {
		return err
	}
	return errors.Join(s.createQueue(ctx, bus.Drainer), s.createQueue(ctx, bus.Configurator(v1alpha1.DefaultSite)))
}

// empty purges the jobs stream. After one write error NATS refuses that, and every job, until it restarts.
// Such a stream is deleted, and the next session makes a new one.
func (s *session) empty(ctx context.Context) error {
	err := s.stream.Purge(ctx)
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Code == http.StatusInternalServerError {
		err = errors.Join(err, s.js.DeleteStream(ctx, bus.JobsStream))
	}
	return fmt.Errorf("empty stream %s: %w", bus.JobsStream, err)
}

func (s *session) creationTimes(ctx context.Context) (times [2]time.Time, err error) {
	for i, name := range []string{bus.JobsStream, bus.EventsStream} {
		stream, err := s.js.Stream(ctx, name)
		if err != nil {
			return times, err
		}
		times[i] = stream.CachedInfo().Created
	}
	return times, nil
}

func (s *session) createQueue(ctx context.Context, worker bus.User) error {
	if s.consumers[worker] {
		return nil
	}
	s.consumers[worker] = true
	return within(ctx, func(ctx context.Context) error { return bus.CreateQueue(ctx, s.js, worker) })
}

// check finds lost streams, jobs that left the queue without being claimed, and jobs that it will never hand out.
func (s *session) check(ctx context.Context) error {
	created, err := s.creationTimes(ctx)
	if err != nil {
		return err
	}
	if !created[0].Equal(s.created[0]) || !created[1].Equal(s.created[1]) {
		return errors.New("a stream was replaced")
	}
	asked, empty := 0, map[bus.User]bool{}
	for j, q := range s.queued {
		if time.Since(q.checked) < suspectAfter || asked >= 100 {
			continue
		}
		asked++
		q.checked = time.Now()
		delete(s.consumers, j.worker) // Someone may have deleted it.
		// Asked first, so that a job taken between the two questions is seen as gone.
		if _, known := empty[j.worker]; !known {
			empty[j.worker] = s.reportsEmpty(ctx, j.worker)
		}
		switch _, err := s.stream.GetMsg(ctx, q.sequence); {
		case errors.Is(err, jetstream.ErrMsgNotFound):
			delete(s.queued, j)
		case err != nil:
			return err
		case empty[j.worker]:
			// As when a server brings back a consumer's place in an earlier stream of the same name.
			return errors.Join(fmt.Errorf("the queue of %s has passed over a job", j.worker), s.js.DeleteStream(ctx, bus.JobsStream))
		}
	}
	return nil
}

// reportsEmpty reports whether the worker's consumer says that it has nothing to hand out, now or again.
func (s *session) reportsEmpty(ctx context.Context, worker bus.User) bool {
	consumer, err := s.stream.Consumer(ctx, string(worker))
	return err == nil && consumer.CachedInfo().NumPending == 0 && consumer.CachedInfo().NumAckPending == 0
}

// fill publishes what is wanted and withdraws what no longer is.
func (s *session) fill(ctx context.Context) error {
	s.mu.Lock()
	wanted := make(map[job]bool, len(s.wanted))
	for _, one := range s.wanted {
		wanted[one.job] = one.claimed
	}
	s.mu.Unlock()
	return s.match(ctx, wanted)
}

func publish(ctx context.Context, js jetstream.JetStream, worker bus.User, job *casementv1.Job) (uint64, error) {
	data, err := proto.Marshal(job)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// A repeated message ID would be dropped in silence.
	ack, err := js.Publish(ctx, worker.Jobs(), data, jetstream.WithMsgID(rand.Text()))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

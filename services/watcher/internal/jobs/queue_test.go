package jobs

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/natsd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func mustFor(t *testing.T) func(error) {
	return func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
}

// startNATS returns a way to connect as the watcher or as the worker.
func startNATS(t *testing.T, worker bus.User) func(bus.User) jetstream.JetStream {
	must := mustFor(t)
	options, err := natsd.Options(t.TempDir(), map[bus.User]string{bus.Watcher: "secret", worker: "secret"})
	must(err)
	options.Port = server.RANDOM_PORT
	broker, err := natsd.Start(options)
	must(err)
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	return func(user bus.User) jetstream.JetStream {
		conn, err := nats.Connect(broker.ClientURL(), nats.UserInfo(string(user), "secret"), nats.CustomInboxPrefix(user.Inbox()))
		must(err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		must(err)
		return js
	}
}

func TestAnAdHocJobThatALeaderPurgedIsQueuedAgain(t *testing.T) {
	must, worker := mustFor(t), bus.Configurator(v1alpha1.DefaultSite)
	js := startNATS(t, worker)(bus.Watcher)
	leader := NewQueue(js, bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}, slog.New(slog.DiscardHandler)).newSession()
	must(leader.open(t.Context()))
	adHoc, err := StartAdHoc(t.Context(), js, time.Minute)
	must(err)
	go func() { _, _ = adHoc.Run(t.Context(), "win", v1alpha1.DefaultSite, casementv1.Verb_VERB_PROBE, nil) }()

	queued := func(ctx context.Context) (bool, error) {
		info, err := leader.stream.Info(ctx)
		return err == nil && info.State.Msgs == 1, err
	}
	must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 30*time.Second, true, queued))
	must(leader.open(t.Context()))
	must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 30*time.Second, true, queued))
}

func TestAJobThatItsQueuePassedOverIsQueuedAgain(t *testing.T) {
	ctx, must := t.Context(), mustFor(t)
	h := hostWithStage(false)
	worker := WorkerFor(h)
	connect := startNATS(t, worker)

	q := NewQueue(connect(bus.Watcher), bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}, slog.New(slog.DiscardHandler))
	q.Want(h.Name, h)
	begin := func() *session {
		s := q.newSession()
		must(s.open(ctx))
		must(s.fill(ctx))
		// A consumer counts a job a moment after the stream has it. The real check comes seconds later.
		counted := func(ctx context.Context) (bool, error) { return !s.reportsEmpty(ctx, worker), nil }
		must(wait.PollUntilContextTimeout(ctx, time.Millisecond, 30*time.Second, true, counted))
		return s
	}
	checkLate := func(s *session) error {
		for _, job := range s.queued {
			job.checked = time.Time{}
		}
		return s.check(ctx)
	}

	s := begin()
	must(checkLate(s)) // A job that only waits for a worker is left alone.
	_, err := s.stream.ResetConsumerToSequence(ctx, string(worker), 20)
	must(err)
	if checkLate(s) == nil {
		t.Fatal("the check missed a job that no worker can get")
	}

	s = begin()
	consumer, err := connect(worker).Consumer(ctx, bus.JobsStream, string(worker))
	must(err)
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err = consumer.Next(jetstream.FetchContext(patient))
	must(err)
	must(checkLate(s)) // So is one that a worker has, and has yet to claim.
}

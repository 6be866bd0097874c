package jobs

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/natsd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

// site is a NATS server, the leader's side of it, and one host whose probe waits for a worker.
type site struct {
	t       *testing.T
	must    func(error)
	options *server.Options
	broker  *server.Server
	js      jetstream.JetStream
	hosts   *cachetest.Store[*v1alpha1.WindowsHost]
	memory  *Memory
	running sync.WaitGroup
}

var siteWorker = bus.Configurator(v1alpha1.DefaultSite)

func newSite(t *testing.T, edit func(*server.Options)) *site {
	t.Parallel()
	h := &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{Operation: &v1alpha1.Operation{ID: "op", Verb: v1alpha1.VerbProbe}}}
	h.Name = "win"
	s := &site{t: t, must: mustFor(t), hosts: cachetest.New(h), memory: NewMemory(time.Minute, new(Versions))}
	var err error
	s.options, err = natsd.Options(t.TempDir(), map[bus.User]string{bus.Watcher: "secret", siteWorker: "secret"})
	s.must(err)
	if edit != nil {
		edit(s.options)
	}
	s.startBroker()
	s.js, err = jetstream.New(s.connect(bus.Watcher))
	s.must(err)
	t.Cleanup(s.running.Wait)
	return s
}

func (s *site) startBroker() {
	broker, err := natsd.Start(s.options.Clone())
	s.must(err)
	s.t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	s.broker, s.options.Port = broker, broker.Addr().(*net.TCPAddr).Port
}

func (s *site) connect(user bus.User) *nats.Conn {
	conn, err := bus.Options{URL: s.broker.ClientURL()}.Connect(user, slog.New(slog.DiscardHandler), nats.UserInfo(string(user), "secret"))
	s.must(err)
	s.t.Cleanup(conn.Close)
	return conn
}

var siteStorage = bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}

func (s *site) lead() {
	log := slog.New(slog.NewTextHandler(s.t.Output(), nil))
	view := &revisions.View{Pools: map[string]*pools.Target{v1alpha1.DefaultPool: {Pool: new(v1alpha1.WindowsPool)}}}
	claims := &ClaimServer{
		Conn: s.js.Conn(), Hosts: s.hosts, Nodes: cachetest.New[*corev1.Node](), Memory: s.memory, Log: log,
		View: func() *revisions.View { return view },
	}
	s.must(claims.Serve(s.t.Context()))
	queue := NewQueue(s.js, siteStorage, log)
	queue.Health = s.memory.NATS
	for name, h := range s.hosts.All() {
		queue.Want(name, h)
	}
	s.running.Go(func() {
		queue.Run(s.t.Context(), func(ctx context.Context) (func(), error) { return claims.Listen(ctx, s.js) })
	})
}

func (s *site) work() {
	worker := bus.Worker{
		Conn: s.connect(siteWorker), User: siteWorker, Slots: 1, Log: slog.New(slog.DiscardHandler),
		Do: func(context.Context, *bus.Work) *casementv1.Outcome { return new(casementv1.Outcome) },
	}
	s.running.Go(func() { _ = worker.Run(s.t.Context()) })
}

// await returns what is known of the host's work once that is as wanted.
func (s *site) await(what string, wanted func(hostview.Work) bool) (work hostview.Work) {
	s.t.Helper()
	err := wait.PollUntilContextTimeout(s.t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		work, _ = s.memory.Recall(s.hosts.Get("win"), time.Now())
		return wanted(work), nil
	})
	if err != nil {
		s.t.Fatalf("still waiting for %s: %+v", what, work)
	}
	return work
}

func hasOutcome(w hostview.Work) bool { return w.Outcome != nil }
func blamesNATS(w hostview.Work) bool { return w.WorkerFault.Code == reason.NATSUnavailable }

// causeWriteError puts a directory where the stream's second block belongs, and fills the first.
// The directory is then taken away, so that the error was a passing one.
func (s *site) causeWriteError(stream, subject string) {
	s.must(bus.CreateStreams(s.t.Context(), s.js, siteStorage))
	block := filepath.Join(s.options.StoreDir, "jetstream", server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream, "msgs", "2.blk")
	s.must(os.Mkdir(block, 0o700))
	for s.broker.Healthz(nil).Error == "" {
		s.must(s.t.Context().Err())
		for range 100 {
			s.must(s.js.Conn().Publish(subject, make([]byte, 4000)))
		}
		s.must(s.js.Conn().Flush())
	}
	s.must(os.RemoveAll(block))
	if health := s.broker.Healthz(nil); !strings.Contains(health.Error, "write error") {
		s.t.Fatalf("the server's health is %+v", health)
	}
}

func TestAnOutcomeArrivesAfterAWriteErrorInTheEventsStream(t *testing.T) {
	s := newSite(t, nil)
	s.causeWriteError(bus.EventsStream, bus.EventSubject("other", bus.Watcher, "transition"))
	s.lead()
	s.work()
	s.await("the outcome and the fault", func(w hostview.Work) bool { return hasOutcome(w) && s.memory.NATS.DropsEvents() })

	s.broker.Shutdown()
	s.broker.WaitForShutdown()
	s.startBroker()
	s.await("the end of the fault", func(hostview.Work) bool { return !s.memory.NATS.DropsEvents() })
}

func TestAJobIsDoneAfterAWriteErrorInTheJobsStream(t *testing.T) {
	s := newSite(t, nil)
	s.causeWriteError(bus.JobsStream, bus.Drainer.Jobs())
	s.lead()
	s.work()
	s.await("the outcome", hasOutcome)
	if s.memory.NATS.DropsEvents() {
		t.Error("the events stream is blamed")
	}
}

func TestAWaitingHostIsToldThatNATSIsDownUntilItIsBack(t *testing.T) {
	s := newSite(t, nil)
	s.lead()
	s.broker.Shutdown()
	s.await("the fault", func(w hostview.Work) bool {
		return blamesNATS(w) && strings.Contains(w.WorkerFault.Message, "not connected to NATS")
	})
	if idle, _ := s.memory.Recall(new(v1alpha1.WindowsHost), time.Now()); idle.WorkerFault.Found() {
		t.Errorf("a host that waits for nothing shows %v", idle.WorkerFault)
	}
	s.startBroker()
	s.await("the end of the fault", func(w hostview.Work) bool { return !w.WorkerFault.Found() })
}

func TestAClaimThatNATSWouldDropIsNotRecordedAndNamesMaxPayload(t *testing.T) {
	s := newSite(t, func(o *server.Options) { o.MaxPayload = 16 << 10 })
	s.hosts.Get("win").Spec.HostKey = strings.Repeat("k", 20<<10)
	s.lead()
	s.work()
	if work := s.await("the fault", blamesNATS); !strings.Contains(work.WorkerFault.Message, "max_payload is 16 KiB") {
		t.Errorf("the message is %q", work.WorkerFault.Message)
	}
	if s.hosts.Writes() != 0 {
		t.Error("the claim was recorded")
	}
}

func TestAnAccountThatRequiresLimitsTakesBothStreams(t *testing.T) {
	s := newSite(t, nil)
	limits := server.JetStreamAccountLimits{MaxStore: 32 << 20, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MaxBytesRequired: true}
	s.must(s.broker.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}))
	s.must(bus.CreateStreams(t.Context(), s.js, siteStorage))
	s.lead()
	s.work()
	s.await("the outcome", hasOutcome)
}

func TestAWaitingAdHocJobOutlastsARestartOfNATS(t *testing.T) {
	s := newSite(t, nil)
	s.must(s.hosts.Delete(t.Context(), s.hosts.Get("win")))
	s.lead()
	adHoc, err := StartAdHoc(t.Context(), s.js, time.Minute)
	s.must(err)
	// lastJob waits for a job with a higher sequence number than this.
	lastJob := func(after uint64) (sequence uint64) {
		s.must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			err := within(ctx, func(ctx context.Context) error {
				stream, err := s.js.Stream(ctx, bus.JobsStream)
				if err == nil {
					sequence = stream.CachedInfo().State.LastSeq
				}
				return err
			})
			return err == nil && sequence > after, nil
		}))
		return sequence
	}
	s.must(bus.CreateStreams(t.Context(), s.js, siteStorage))
	ended := make(chan error, 1)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	go func() {
		_, err := adHoc.Run(ctx, "win", v1alpha1.DefaultSite, casementv1.Verb_VERB_LOGS, new(casementv1.HostAssignment))
		ended <- err
	}()
	first := lastJob(0)

	s.broker.Shutdown()
	s.broker.WaitForShutdown()
	s.startBroker()
	lastJob(first) // The leader has purged the queue, and the job is in it again.
	s.work()
	s.must(<-ended)
}

func TestAnAdHocJobBlamesNATSAndNoWorkerWhileNATSIsDown(t *testing.T) {
	s := newSite(t, nil)
	s.must(bus.CreateStreams(t.Context(), s.js, siteStorage))
	stream, err := s.js.Stream(t.Context(), bus.JobsStream)
	s.must(err)
	adHoc, err := StartAdHoc(t.Context(), s.js, time.Minute)
	s.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 2)
	run := func() {
		_, err := adHoc.Run(ctx, "win", v1alpha1.DefaultSite, casementv1.Verb_VERB_LOGS, new(casementv1.HostAssignment))
		ended <- err
	}
	go run()
	s.await("the job", func(hostview.Work) bool { _, err := stream.GetMsg(ctx, 1); return err == nil })
	s.broker.Shutdown()
	s.await("the loss of the connection", func(hostview.Work) bool { return !s.js.Conn().IsConnected() })
	cancel()
	run() // This one was never queued.
	for range 2 {
		if err := <-ended; !errors.Is(err, ErrNotQueued) || !strings.Contains(err.Error(), "not connected to NATS") {
			t.Errorf("the job ended with: %v", err)
		}
	}
}

package ssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/internal/natsd"
	"github.com/casement-project/casement/lab/dns"
	"github.com/casement-project/casement/lab/sshd"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/configurator"
)

const (
	probe    = casementv1.Verb_VERB_PROBE
	stage    = casementv1.Verb_VERB_STAGE
	activate = casementv1.Verb_VERB_ACTIVATE
	reboot   = casementv1.Verb_VERB_REBOOT
	remove   = casementv1.Verb_VERB_REMOVE

	replica  = "replica1"
	patience = 2 * time.Minute
)

// The binaries of a test host. Each takes many SFTP packets.
var (
	agentBinary   = binary("agent", 300<<10)
	kubeletBinary = binary("kubelet", 1<<20)
	agentName     = hostfile.Agent(digest(agentBinary))
)

func binary(name string, size int) []byte {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	copy(content, "MZ "+name)
	return content
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// rig is one configurator, with NATS, DNS and a watcher that grants every claim.
type rig struct {
	*testing.T
	dir     string
	dns     *dns.Server
	js      jetstream.JetStream
	metrics *prometheus.Registry
	key     ssh.PublicKey
	// stop shuts the configurator down and waits for it.
	stop func()

	assignments sync.Map // operation to *casementv1.HostAssignment
	outcomes    sync.Map // operation to chan *casementv1.Outcome
	log         recorder
	events      recorder
}

// impatient is for tests that wait for a time-out.
func impatient(c *configurator.Config, _ *configurator.Deps) { c.SSHTimeout = 4 * time.Second }

func newRig(t *testing.T, options ...func(*configurator.Config, *configurator.Deps)) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir(), metrics: prometheus.NewRegistry()}
	r.dns = must(dns.Listen("127.0.0.1:0"))
	t.Cleanup(r.dns.Close)
	r.key = r.newKey("private-key.pem", sshd.Ed25519)
	r.write("kubelet.exe", kubeletBinary)

	var config configurator.Config
	config.AddFlags(pflag.NewFlagSet("", pflag.PanicOnError))
	config.KeyDir, config.CacheDir, config.Resolver = r.dir, filepath.Join(r.dir, "cache"), r.dns.Addr()
	config.Agent = r.write("casement-agent.exe", agentBinary)
	log := slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	deps := configurator.Deps{NATS: r.startBus(log), Log: log, Metrics: r.metrics}
	for _, option := range options {
		option(&config, &deps)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- configurator.Run(ctx, config, deps) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.stop)
	return r
}

// startBus returns the configurator's connection.
func (r *rig) startBus(log *slog.Logger) *nats.Conn {
	worker := bus.Configurator("default")
	server := must(natsd.Start(must(natsd.Options(filepath.Join(r.dir, "nats"), map[bus.User]string{bus.Watcher: "pw", worker: "pw", bus.Reader: "pw"}))))
	r.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })
	options := bus.Options{URL: server.ClientURL(), PasswordFile: r.write("password", []byte("pw"))}
	connect := func(user bus.User) *nats.Conn {
		nc := must(options.Connect(user, log))
		r.Cleanup(nc.Close)
		r.eventually("NATS is connected", nc.IsConnected)
		return nc
	}
	watcher, reader := connect(bus.Watcher), connect(bus.Reader)
	r.js = must(jetstream.New(watcher))
	check(bus.Serve(r.Context(), watcher, bus.Claim, "", r.grant))
	check(bus.Serve(r.Context(), watcher, bus.Claim, replica, r.grant))
	check(bus.Serve(r.Context(), watcher, bus.Report, replica, r.report))
	check(bus.Serve(r.Context(), watcher, bus.Renew, "", r.grant))
	check(bus.CreateStreams(r.Context(), r.js, bus.Storage{MaxEventBytes: 16 << 20}))
	check(bus.CreateQueue(r.Context(), r.js, worker))
	must(reader.Subscribe("casement.events.>", r.receive))
	check(reader.Flush())
	return connect(worker)
}

func (r *rig) grant(_ context.Context, _ bus.User, claim *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	response := &casementv1.ClaimResponse{Sequence: 1, Ttl: durationpb.New(patience)}
	if stored, _ := r.assignments.Load(claim.GetJob().GetOperation()); stored.(*casementv1.HostAssignment) != nil {
		response.Assignment = &casementv1.ClaimResponse_Host{Host: stored.(*casementv1.HostAssignment)}
	}
	return response
}

func (r *rig) receive(msg *nats.Msg) {
	event := new(casementv1.Event)
	check(proto.Unmarshal(msg.Data, event))
	fmt.Fprintln(&r.events, event)
	r.report(r.Context(), "", event.GetOutcome())
}

func (r *rig) report(_ context.Context, _ bus.User, outcome *casementv1.Outcome) *casementv1.ReportResponse {
	if waiting, ok := r.outcomes.LoadAndDelete(outcome.GetOperation()); ok {
		waiting.(chan *casementv1.Outcome) <- outcome
	}
	return new(casementv1.ReportResponse)
}

// start queues a job, and returns a function that waits for its outcome.
func (r *rig) start(verb casementv1.Verb, assignment *casementv1.HostAssignment) func() *casementv1.Outcome {
	return r.startFor("", verb, assignment)
}

// startFor makes it an ad-hoc job if it is given a replica.
func (r *rig) startFor(replica string, verb casementv1.Verb, assignment *casementv1.HostAssignment) func() *casementv1.Outcome {
	operation, outcome := rand.Text(), make(chan *casementv1.Outcome, 1)
	r.assignments.Store(operation, assignment)
	r.outcomes.Store(operation, outcome)
	job := must(proto.Marshal(&casementv1.Job{Host: "win-1", Operation: operation, Verb: verb, Replica: replica}))
	must(r.js.Publish(r.Context(), bus.Configurator("default").Jobs(), job))
	return func() *casementv1.Outcome {
		r.Helper()
		select {
		case o := <-outcome:
			return o
		case <-time.After(patience):
			r.Fatalf("no outcome for %s; the log:\n%s", verb, &r.log)
			return nil
		}
	}
}

func (r *rig) succeeds(verb casementv1.Verb, assignment *casementv1.HostAssignment) *casementv1.Outcome {
	r.Helper()
	return r.expect(r.start(verb, assignment)(), "")
}

func (r *rig) fails(verb casementv1.Verb, assignment *casementv1.HostAssignment, want reason.Code, saying ...string) *casementv1.Outcome {
	r.Helper()
	return r.expect(r.start(verb, assignment)(), want, saying...)
}

// failsSteadily also checks that a second attempt reads the same, so that it rewrites no status.
func (r *rig) failsSteadily(assignment *casementv1.HostAssignment, want reason.Code, saying ...string) *casementv1.Outcome {
	r.Helper()
	first, second := r.start(probe, assignment), r.start(probe, assignment)
	outcome := r.expect(first(), want, saying...)
	equal(r, "the second attempt's message", second().GetFailure().GetMessage(), outcome.GetFailure().GetMessage())
	return outcome
}

func (r *rig) expect(outcome *casementv1.Outcome, want reason.Code, saying ...string) *casementv1.Outcome {
	r.Helper()
	failure := outcome.GetFailure()
	if failure.GetReason() != string(want) {
		r.Fatalf("%s ended with {%v}, want the reason %q", outcome.GetVerb(), failure, want)
	}
	for _, part := range saying {
		if !strings.Contains(failure.GetMessage(), part) {
			r.Errorf("the message %q does not say %q", failure.GetMessage(), part)
		}
	}
	return outcome
}

func (r *rig) write(name string, content []byte) string {
	path := filepath.Join(r.dir, name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

func (r *rig) newKey(file string, keyType sshd.KeyType) ssh.PublicKey {
	private, public, err := sshd.NewKey(keyType)
	check(err)
	r.write(file, private)
	return public
}

// metric sums the series of one of the configurator's metrics that have all these label values.
func (r *rig) metric(name string, values ...string) (sum float64) {
	for _, family := range must(r.metrics.Gather()) {
		for _, series := range family.GetMetric() {
			matches := family.GetName() == "casement_configurator_"+name
			for _, value := range values {
				matches = matches && strings.Contains(series.String(), `"`+value+`"`)
			}
			if matches {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("timed out waiting until", what)
		}
	}
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// check and must are for setting a test up.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type recorder struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *recorder) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestWhoseJobGoesFirst(t *testing.T) {
	type status = v1alpha1.HostStatus
	silent := &v1alpha1.Retry{Reason: reason.Unreachable}
	for name, c := range map[string]struct {
		status status
		want   casementv1.Priority
	}{
		"an upgrade":                {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskUpgrade}}, high},
		"a removal":                 {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskRemove}}, high},
		"cordoned and silent":       {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskReboot}, Retry: silent}, high},
		"staging while it serves":   {status{}, normal},
		"a join":                    {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskJoin}}, normal},
		"a join's reboot":           {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskJoin, Step: v1alpha1.StepAwaitBoot}, Retry: silent}, normal},
		"it answered, and failed":   {status{Retry: &v1alpha1.Retry{Reason: reason.DiskFull}}, normal},
		"a new host that is silent": {status{Task: &v1alpha1.Task{Kind: v1alpha1.TaskIdentify}, Retry: silent}, low},
		"a node that is silent":     {status{Retry: silent}, low},
	} {
		if got := priorityOf(&c.status); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// orderRig is a queue whose worker is played by the test.
type orderRig struct {
	t        *testing.T
	must     func(error)
	session  *session
	consumer jetstream.Consumer
	wanted   map[job]bool
	byHost   map[string]job
}

func newOrderRig(t *testing.T) *orderRig {
	t.Parallel()
	r, worker := &orderRig{t: t, must: mustFor(t), wanted: map[job]bool{}, byHost: map[string]job{}}, bus.Configurator(v1alpha1.DefaultSite)
	connect := startNATS(t, worker)
	r.session = NewQueue(connect(bus.Watcher), bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}, slog.New(slog.DiscardHandler)).newSession()
	r.must(r.session.open(t.Context()))
	var err error
	r.consumer, err = connect(worker).Consumer(t.Context(), bus.JobsStream, string(worker))
	r.must(err)
	return r
}

func (r *orderRig) want(count int, status v1alpha1.HostStatus) {
	for range count {
		h := &v1alpha1.WindowsHost{Status: status}
		h.Name = fmt.Sprint("win-", len(r.byHost))
		h.Status.Operation = &v1alpha1.Operation{ID: h.Name, Verb: v1alpha1.VerbProbe}
		r.wanted[jobOf(h)], r.byHost[h.Name] = false, jobOf(h)
	}
	r.must(r.session.match(r.t.Context(), r.wanted))
}

// take returns the next job, unclaimed.
func (r *orderRig) take() (jetstream.Msg, *casementv1.Job) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	msg, err := r.consumer.Next(jetstream.FetchContext(ctx))
	r.must(err)
	taken := new(casementv1.Job)
	r.must(proto.Unmarshal(msg.Data(), taken))
	return msg, taken
}

func TestJobsAreHandedOutByPriorityWhateverOrderTheyCameIn(t *testing.T) {
	r := newOrderRig(t)
	r.want(1000, v1alpha1.HostStatus{Retry: &v1alpha1.Retry{Reason: reason.Unreachable}})
	r.want(300, v1alpha1.HostStatus{})
	r.want(2, v1alpha1.HostStatus{Task: &v1alpha1.Task{Kind: v1alpha1.TaskUpgrade}})
	last := high
	for i := range len(r.wanted) {
		msg, taken := r.take()
		j := r.byHost[taken.GetHost()]
		if r.wanted[j] || taken.GetPriority() != j.priority || j.priority > last {
			t.Fatalf("job %d is %v, after one with %s; claimed before: %t", i, taken, last, r.wanted[j])
		}
		last, r.wanted[j] = j.priority, true
		r.must(msg.Ack())
		if i%16 == 0 {
			r.must(r.session.match(t.Context(), r.wanted))
		}
	}
}

func TestJobsWhoseClaimsFailKeepNoOtherOutOfTheQueue(t *testing.T) {
	r := newOrderRig(t)
	r.want(lineForNormal, v1alpha1.HostStatus{})
	for range lineForNormal {
		msg, _ := r.take()
		r.must(msg.NakWithDelay(time.Hour))
	}
	r.want(1, v1alpha1.HostStatus{})
	if _, taken := r.take(); taken.GetHost() != fmt.Sprint("win-", lineForNormal) {
		t.Errorf("got %v", taken)
	}
}

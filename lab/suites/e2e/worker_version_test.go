package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// oldWorker claims jobs as release 0.1 does, with no protocol number.
type oldWorker struct{ recorded, adHoc, granted atomic.Int32 }

func (w *oldWorker) start(e *labtest.Env) (stop func()) {
	user := bus.Configurator(v1alpha1.DefaultSite)
	conn, err := e.NATS.Connect(user)
	e.Must(err)
	e.T.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	e.Must(err)
	consumer, err := js.Consumer(e.Ctx, bus.JobsStream, string(user))
	e.Must(err)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		job, answer := new(casementv1.Job), new(casementv1.ClaimResponse)
		claim := &casementv1.ClaimRequest{Job: job, Claimant: rand.Text()}
		if proto.Unmarshal(msg.Data(), job) == nil && bus.Call(e.Ctx, conn, bus.Claim, user, job.GetReplica(), claim, answer) == nil {
			w.count(job, answer)
		}
		_ = msg.NakWithDelay(500 * time.Millisecond)
	})
	e.Must(err)
	return consuming.Drain
}

func (w *oldWorker) count(job *casementv1.Job, answer *casementv1.ClaimResponse) {
	if answer.GetAssignment() != nil {
		w.granted.Add(1)
	}
	if job.GetReplica() == "" {
		w.recorded.Add(1)
	} else {
		w.adHoc.Add(1)
	}
}

func TestAConfiguratorOfAnotherVersionGetsNoWorkAndItsHostsSaySo(t *testing.T) {
	e := labtest.Exclusive(t)
	idle := e.Join(1)[0]
	replicas := len(e.Replicas(lab.Configurator))
	e.Must(e.Scale(e.Ctx, lab.Configurator, 0))
	t.Cleanup(func() { e.Must(e.Scale(context.WithoutCancel(e.Ctx), lab.Configurator, replicas)) })
	var old oldWorker
	stop := old.start(e)

	joining := e.NewHost(lab.HostOptions{})
	e.List(joining)
	// A change to the key's Secret has every settled host probed.
	e.Must(e.Kubectl(e.Ctx, "annotate", "secret", v1alpha1.KeySecret, "--overwrite", "touched="+rand.Text()).Run())
	e.Eventually("a claim of each kind", func() error {
		if old.recorded.Load() == 0 || old.adHoc.Load() == 0 {
			return errors.New("one has not come")
		}
		return nil
	})
	if granted := old.granted.Load(); granted > 0 {
		t.Fatalf("the old configurator was given %d jobs", granted)
	}
	for _, h := range []*lab.Host{idle, joining} {
		if message := e.WaitReason(h, "WorkerVersionMismatch").Status.Message; !strings.Contains(message, "Upgrade") {
			t.Errorf("%s says %q", h.Name, message)
		}
	}

	stop()
	e.Must(e.Scale(e.Ctx, lab.Configurator, replicas))
	e.WaitReady(idle, joining)
	e.WaitReason(idle, "")
}

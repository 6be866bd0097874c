package jobs

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestProbesMakeTheirSitesConsumerOnlyWhenItIsMissing(t *testing.T) {
	must, worker := mustFor(t), bus.Configurator("east")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	connect := startNATS(t, worker)
	var made atomic.Int32
	js, err := jetstream.New(connect(bus.Watcher).Conn(), jetstream.WithClientTrace(&jetstream.ClientTrace{
		RequestSent: func(subject string, _ []byte) {
			if strings.Contains(subject, ".CONSUMER.CREATE.") {
				made.Add(1)
			}
		},
	}))
	must(err)
	must(bus.CreateStreams(ctx, js, bus.Storage{Replicas: 1, MaxEventBytes: 1 << 20}))
	adHoc, err := StartAdHoc(ctx, js, time.Minute)
	must(err)
	configurator := bus.Worker{
		Conn: connect(worker).Conn(), User: worker, Slots: 1, Log: slog.New(slog.DiscardHandler),
		Do: func(context.Context, *bus.Work) *casementv1.Outcome { return new(casementv1.Outcome) },
	}
	go func() { _ = configurator.Run(ctx) }()

	claims := 0
	probe := func() {
		_, err := adHoc.Probe(ctx, "win", "east", nil, func() { claims++ })
		must(err)
	}
	for range 10 {
		probe()
	}
	if made.Load() != 1 || claims != 10 {
		t.Errorf("10 probes made the consumer %d times, and told of %d claims", made.Load(), claims)
	}
	must(js.DeleteConsumer(ctx, bus.JobsStream, string(worker)))
	probe()
}

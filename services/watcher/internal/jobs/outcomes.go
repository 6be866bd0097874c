package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// outcomeReach is how far back a new leader searches for outcomes that its predecessor did not record.
// Work that ended earlier is done again, which is safe.
const outcomeReach = 10 * time.Minute

// Listen feeds workers' events to the memory, and calls Changed for each that matters, until stop is called.
func (s *ClaimServer) Listen(ctx context.Context, js jetstream.JetStream) (stop func(), err error) {
	began := time.Now()
	consumer, err := js.OrderedConsumer(ctx, bus.EventsStream, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{bus.EventSubject("*", "*", bus.TypeOutcome), bus.EventSubject("*", "*", "progress")},
		DeliverPolicy:  jetstream.DeliverByStartTimePolicy,
		OptStartTime:   new(began.Add(-outcomeReach)),
	})
	if err != nil {
		return nil, err
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		subject := strings.Split(msg.Subject(), ".")
		event := new(casementv1.Event)
		// A message with this header is the server's answer to a direct get, which anyone who may ask can aim anywhere.
		if msg.Headers().Get("Nats-Stream") != "" {
			return
		}
		if proto.Unmarshal(msg.Data(), event) != nil || subject[2] != bus.HostToken(event.GetHost()) {
			return
		}
		// A stream that takes nothing still hands out what it had.
		if stored, err := msg.Metadata(); err == nil && stored.Timestamp.After(began) {
			s.Memory.NATS.setDropsEvents(false)
		}
		if s.Memory.hear(s.Hosts.Get(event.GetHost()), bus.User(subject[3]), event) {
			s.changed(event.GetHost())
		}
	}, jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second))
	if err != nil {
		return nil, err
	}
	return consuming.Stop, nil
}

// report takes an outcome that its worker could not store.
func (s *ClaimServer) report(_ context.Context, from bus.User, event *casementv1.Event) *casementv1.ReportResponse {
	if event.GetOutcome() == nil || !s.Memory.hear(s.Hosts.Get(event.GetHost()), from, event) {
		return &casementv1.ReportResponse{}
	}
	if s.Memory.NATS.setDropsEvents(true) {
		s.Log.Warn("NATS does not store events: jobs go on, but leave no history. Read its log, and restart it", "stream", bus.EventsStream)
	}
	s.changed(event.GetHost())
	return &casementv1.ReportResponse{}
}

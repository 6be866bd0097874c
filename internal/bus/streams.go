package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// errMaxBytesRequired is the server's code for an account with max_bytes_required.
	errMaxBytesRequired jetstream.ErrorCode = 10113
	// maxJobBytes holds several jobs for each of the most hosts that one installation manages.
	maxJobBytes = 16 << 20
)

// Storage sizes the streams.
type Storage struct {
	Replicas      int
	MaxEventBytes int64
}

// CreateStreams makes or updates both streams. Only the watcher may.
func CreateStreams(ctx context.Context, js jetstream.JetStream, s Storage) error {
	for _, config := range []jetstream.StreamConfig{{
		Name:        JobsStream,
		Subjects:    []string{"casement.jobs.>"},
		Retention:   jetstream.WorkQueuePolicy,
		Replicas:    s.Replicas,
		MaxMsgSize:  4 << 10,
		AllowDirect: true,
	}, {
		Name:        EventsStream,
		Subjects:    []string{"casement.events.>"},
		MaxAge:      30 * 24 * time.Hour,
		MaxBytes:    s.MaxEventBytes,
		Replicas:    s.Replicas,
		AllowDirect: true,
	}} {
		_, err := js.CreateOrUpdateStream(ctx, config)
		// A limit reserves that much of the account's storage, so it is set only for an account that insists.
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == errMaxBytesRequired {
			config.MaxBytes = maxJobBytes
			_, err = js.CreateOrUpdateStream(ctx, config)
		}
		if err != nil {
			return fmt.Errorf("create stream %s: %w", config.Name, err)
		}
	}
	return nil
}

// CreateQueue makes a worker's consumer. Only the watcher may.
func CreateQueue(ctx context.Context, js jetstream.JetStream, worker User) error {
	_, err := js.CreateOrUpdateConsumer(ctx, JobsStream, jetstream.ConsumerConfig{
		Durable:       string(worker),
		FilterSubject: worker.Jobs(),
		AckPolicy:     jetstream.AckExplicitPolicy,
		// A job is acknowledged as soon as its claim is answered, not when it is done.
		AckWait:       CallTimeout + 5*time.Second,
		MaxAckPending: -1,
		MaxWaiting:    4096,
	})
	if err != nil {
		return fmt.Errorf("create queue for %s: %w", worker, err)
	}
	return nil
}

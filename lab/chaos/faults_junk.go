package chaos

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// sendJunk has each user publish, on the subjects that others read, what a bug or a newer release might.
func (t *trial) sendJunk(ctx context.Context, s Step, h *host) error {
	noise := make([]byte, 1+s.N)
	_, _ = rand.NewChaCha8([32]byte{byte(s.N)}).Read(noise)
	// With the name of the host's present operation, a message gets past the first checks.
	operation, sequence := "none", uint64(0)
	if record, err := t.lab.Record(ctx, h.Host); err == nil && record.Status.Operation != nil {
		operation, sequence = record.Status.Operation.ID, uint64(record.Status.Sequence)
	}
	job := &casementv1.Job{Host: h.DNSName, Operation: operation, Verb: 99}
	late := &casementv1.Event_Outcome{Outcome: &casementv1.Outcome{Operation: operation, Sequence: sequence - 1}}
	jobs := [][]byte{nil, noise, newer(job), newer(&casementv1.Job{Host: h.DNSName, Operation: "over", Verb: casementv1.Verb_VERB_REMOVE})}
	events := [][]byte{nil, noise, newer(&casementv1.Event{Host: h.DNSName}), newer(&casementv1.Event{Host: h.DNSName, Body: late})}
	claims := [][]byte{nil, noise, newer(&casementv1.ClaimRequest{Job: job, Claimant: "newer"})}

	configurator := bus.Configurator(v1alpha1.DefaultSite)
	all := map[bus.User]map[string][][]byte{
		bus.Watcher:  {configurator.Jobs(): jobs, bus.Drainer.Jobs(): jobs},
		bus.Approver: {bus.RPCSubject(bus.Authorize, bus.Approver, ""): {nil, noise, newer(&casementv1.AuthorizeRequest{NodeName: h.Name})}},
	}
	for _, worker := range []bus.User{configurator, bus.Drainer} {
		all[worker] = map[string][][]byte{
			bus.EventSubject(bus.HostToken(h.DNSName), worker, bus.TypeOutcome): events,
			bus.RPCSubject(bus.Claim, worker, ""):                               claims,
			bus.RPCSubject(bus.Renew, worker, ""):                               claims,
		}
	}
	t.natsTurn.Lock()
	defer t.natsTurn.Unlock()
	for user, messages := range all {
		if err := t.publishAs(user, messages); errors.Is(err, nats.ErrTimeout) {
			return nil // It did not strike.
		} else if err != nil {
			return err
		}
	}
	t.strike(s, "about "+h.Name)
	return nil
}

func (t *trial) publishAs(user bus.User, messages map[string][][]byte) error {
	conn, err := t.lab.NATS.Connect(user)
	if err != nil {
		return err
	}
	defer conn.Close()
	for subject, bodies := range messages {
		for _, body := range bodies {
			err = errors.Join(err, conn.PublishRequest(subject, conn.NewInbox(), body))
		}
	}
	return errors.Join(err, conn.Flush())
}

// newer encodes a message with a field that this release does not have.
func newer(message proto.Message) []byte {
	data, _ := proto.Marshal(message)
	return protowire.AppendString(protowire.AppendTag(data, 999, protowire.BytesType), "from a later release")
}

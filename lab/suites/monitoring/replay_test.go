package monitoring

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func connect(e *labtest.Env, user bus.User) jetstream.JetStream {
	e.T.Helper()
	nc, err := e.NATS.Connect(user)
	e.Must(err)
	e.T.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	e.Must(err)
	return js
}

// recordBus listens to all that goes into both streams, since a job is gone from its stream once it is taken.
func recordBus(e *labtest.Env) (soFar func() []*nats.Msg) {
	nc := connect(e, bus.Reader).Conn()
	var subscriptions []*nats.Subscription
	for _, subject := range []string{"casement.jobs.>", "casement.events.>"} {
		subscription, err := nc.SubscribeSync(subject)
		e.Must(err)
		subscriptions = append(subscriptions, subscription)
	}
	e.Must(nc.FlushTimeout(e.Patience))
	return sync.OnceValue(func() (all []*nats.Msg) {
		e.Must(nc.FlushTimeout(e.Patience))
		for _, subscription := range subscriptions {
			count, _, err := subscription.Pending()
			e.Must(err)
			for range count {
				msg, err := subscription.NextMsg(e.Patience)
				e.Must(err)
				all = append(all, msg)
			}
		}
		return all
	})
}

// footprint changes with any write to a host's record, any work on the host, and any harm to its Node.
func footprint(e *labtest.Env, hosts ...*lab.Host) map[string]string {
	all := map[string]string{}
	for _, h := range hosts {
		node := e.Node(h)
		all[h.Name] = fmt.Sprintf("record %s, %d commands, Node %s, serving %t", e.WindowsHost(h).ResourceVersion, len(h.Commands()), node.UID, lab.Serving(node))
	}
	return all
}

func TestPublishingOldJobsAndEventsAgainChangesNothing(t *testing.T) {
	e := labtest.Shared(t)
	recorded := recordBus(e)
	hosts := e.Join(2)
	upgrade(e, hosts...)
	// The second host has a removal in its past, under the very name that it has again now.
	e.Unlist(hosts[1])
	e.WaitGone(hosts[1])
	e.List(hosts[1])
	e.WaitReady(hosts...)
	before := footprint(e, hosts...)

	ours := map[string]bool{e.WindowsHost(hosts[0]).Name: true, e.WindowsHost(hosts[1]).Name: true}
	senders, replayed := map[bus.User]jetstream.JetStream{}, map[string]bool{}
	var lastJob uint64
	for _, msg := range recorded() {
		sender, host, kind := bus.Watcher, msg.Header.Get(bus.HeaderHost), msg.Header.Get(bus.HeaderType)
		if tokens := strings.Split(msg.Subject, "."); tokens[1] == "events" {
			sender = bus.User(tokens[3])
		} else {
			var job casementv1.Job
			e.Must(proto.Unmarshal(msg.Data, &job))
			host, kind = job.GetHost(), job.GetVerb().String()
		}
		if !ours[host] {
			continue
		}
		if senders[sender] == nil {
			senders[sender] = connect(e, sender)
		}
		// With its old ID, NATS would drop the message before any service saw it.
		msg.Header.Del(jetstream.MsgIDHeader)
		ack, err := senders[sender].PublishMsg(e.Ctx, &nats.Msg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
		e.Must(err)
		if replayed[kind] = !ack.Duplicate; ack.Stream == bus.JobsStream {
			lastJob = ack.Sequence
		}
	}
	for _, kind := range []string{"VERB_STAGE", "VERB_ACTIVATE", "VERB_DRAIN", "VERB_REMOVE", bus.TypeOutcome, "transition", "certificate"} {
		if !replayed[kind] {
			t.Fatalf("no %s was replayed", kind)
		}
	}

	// The watcher reads outcomes in order, so a later join shows that it has seen the old ones.
	e.Join(1)
	jobs, err := senders[bus.Watcher].Stream(e.Ctx, bus.JobsStream)
	e.Must(err)
	e.Eventually("the workers to take every old job", func() error {
		info, err := jobs.Info(e.Ctx)
		if err == nil && info.State.FirstSeq <= lastJob {
			err = fmt.Errorf("job %d is still queued", info.State.FirstSeq)
		}
		return err
	})
	if after := footprint(e, hosts...); !maps.Equal(before, after) {
		t.Errorf("before: %v\nafter:  %v", before, after)
	}
}

package bus_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// refused reports whether the server objected to this subject. It does so before it answers a flush.
func refused(nc *nats.Conn, subject string) bool {
	check(nc.Flush())
	return nc.LastError() != nil && strings.Contains(nc.LastError().Error(), `"`+subject+`"`)
}

func TestEachUserMayPublishOnlyToItsOwnSubjects(t *testing.T) {
	r := newRig(t)
	allowed := map[string][]bus.User{
		bus.EventSubject("h", bus.Watcher, "transition"):         {bus.Watcher},
		bus.EventSubject("h", bus.Approver, "certificate"):       {bus.Approver},
		bus.EventSubject("h", siteA, "transition"):               {},
		bus.RPCSubject(bus.Authorize, bus.Approver, ""):          {bus.Approver},
		bus.RPCSubject(bus.Authorize, siteA, ""):                 {},
		bus.RPCSubject(bus.Claim, bus.Approver, ""):              {},
		bus.RPCSubject(bus.Report, siteA, "r1"):                  {siteA},
		"$JS.API.STREAM.PURGE." + bus.EventsStream:               {bus.Watcher},
		"$JS.API.CONSUMER.CREATE." + bus.JobsStream + ".another": {bus.Watcher},
	}
	for _, worker := range []bus.User{siteA, siteB, bus.Drainer} {
		allowed[worker.Jobs()] = []bus.User{bus.Watcher}
		for _, subject := range []string{
			bus.EventSubject("h", worker, bus.TypeOutcome),
			bus.RPCSubject(bus.Claim, worker, ""),
			bus.RPCSubject(bus.Renew, worker, ""),
			bus.RPCSubject(bus.Report, worker, ""),
			"$JS.API.CONSUMER.MSG.NEXT." + bus.JobsStream + "." + string(worker),
			"$JS.ACK." + bus.JobsStream + "." + string(worker) + ".1.1.1.1.1",
		} {
			allowed[subject] = []bus.User{worker}
		}
		allowed[worker.Inbox()+".x"] = nil
	}
	for _, user := range users {
		nc := r.connect(user)
		for subject, who := range allowed {
			check(nc.Publish(subject, nil))
			equal(r, string(user)+" may publish to "+subject, !refused(nc, subject), slices.Contains(who, user))
		}
	}
}

func TestEachUserMayReadOnlyItsOwnSubjects(t *testing.T) {
	r := newRig(t)
	allowed := map[string][]bus.User{
		">":                 {},
		"casement.rpc.>":    {bus.Watcher},
		"casement.events.>": {bus.Reader},
		"casement.jobs.>":   {bus.Reader},
	}
	for _, user := range users {
		allowed[user.Inbox()+".>"] = []bus.User{user}
	}
	for _, user := range users {
		nc := r.connect(user)
		for subject, who := range allowed {
			must(nc.SubscribeSync(subject))
			equal(r, string(user)+" may read "+subject, !refused(nc, subject), slices.Contains(who, user))
		}
	}
}

func TestOnlyWellFormedCallsAreAnswered(t *testing.T) {
	r := newRig(t)
	handled := make(chan string, 10)
	r.answer(bus.Claim, "", func(c *casementv1.ClaimRequest) *casementv1.ClaimResponse {
		handled <- c.GetClaimant()
		return grant(c)
	})
	drainer, subject := r.connect(bus.Drainer), bus.RPCSubject(bus.Claim, bus.Drainer, "")

	check(drainer.PublishRequest(subject, siteA.Inbox()+".x", must(proto.Marshal(&casementv1.ClaimRequest{Claimant: "foreign inbox"}))))
	check(drainer.PublishRequest(subject, bus.Drainer.Inbox()+".x", []byte("\xff junk")))
	// A pulled message goes to the pull's reply subject, but keeps its own, shorter one.
	must(r.js.Publish(t.Context(), bus.Drainer.Jobs(), nil))
	check(drainer.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+bus.JobsStream+".drainer", subject, nil))
	r.eventually("the job is delivered", func() bool {
		return must(r.js.Consumer(t.Context(), bus.JobsStream, "drainer")).CachedInfo().NumAckPending == 1
	})

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(bus.Call(ctx, drainer, bus.Claim, bus.Drainer, "", &casementv1.ClaimRequest{Claimant: "good"}, new(casementv1.ClaimResponse)))
	equal(r, "the first call handled", receive(r, handled), "good")
	equal(r, "other calls handled", len(handled), 0)
}

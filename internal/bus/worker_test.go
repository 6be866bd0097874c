package bus_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// untilStopped is a job that ends only with its context.
func untilStopped(began chan<- struct{}, ended chan<- error) doer {
	return func(ctx context.Context, _ *bus.Work) *casementv1.Outcome {
		began <- struct{}{}
		<-ctx.Done()
		ended <- context.Cause(ctx)
		return &casementv1.Outcome{Failure: bus.Failure(ctx.Err(), reason.ConnectionLost)}
	}
}

func TestAnOutcomeIsStoredWithItsClaimAndOneLineHeaders(t *testing.T) {
	r := newRig(t)
	r.answer(bus.Claim, "", grant)
	r.work(1, func(_ context.Context, work *bus.Work) *casementv1.Outcome {
		work.Progress("half way", 1, 2, "bytes")
		return &casementv1.Outcome{Log: []byte("private"), Failure: bus.Failure(errors.New("two\r\nlines \xff"), reason.AgentFailed)}
	})
	r.queue("op")
	_, progress := r.event(1)
	equal(r, "progress", progress.GetProgress().GetDone(), 1)
	msg, event := r.event(2)
	equal(r, "subject", msg.Subject, "casement.events.win-1_lab_test.configurator-a.outcome")
	equal(r, "summary", msg.Header.Get(bus.HeaderSummary), "probe failed: AgentFailed: two lines ?")
	equal(r, "operation", event.GetOutcome().GetOperation(), "op")
	equal(r, "sequence", event.GetOutcome().GetSequence(), 7)
	equal(r, "log", string(event.GetOutcome().GetLog()), "")
	r.awaitEmptyQueue()
}

func TestRefusedJobsAndJunkAreDroppedUndone(t *testing.T) {
	r := newRig(t)
	r.answer(bus.Claim, "", func(c *casementv1.ClaimRequest) *casementv1.ClaimResponse {
		if c.GetJob().GetOperation() == "stale" {
			return &casementv1.ClaimResponse{Refusal: "superseded"}
		}
		return grant(c)
	})
	r.work(1, succeed)
	for _, junk := range []string{"", "\xff\xfe", `{"stream":"CASEMENT_EVENTS","seq":1}`} {
		must(r.js.Publish(t.Context(), siteA.Jobs(), []byte(junk)))
	}
	r.queueJob(&casementv1.Job{Operation: "op", Replica: "x.y >"})
	r.queueJob(&casementv1.Job{Operation: "op", Replica: "gone"})
	r.queue("stale")
	r.queue("good")
	equal(r, "the first job done", r.outcome(1).GetOperation(), "good")
	r.awaitEmptyQueue()
}

func TestAJobWaitsForAWatcherThatCannotAnswerYet(t *testing.T) {
	r := newRig(t)
	var asked atomic.Int32
	r.answer(bus.Claim, "", func(c *casementv1.ClaimRequest) *casementv1.ClaimResponse {
		if asked.Add(1) == 1 {
			return &casementv1.ClaimResponse{Error: "the API server is down"}
		}
		return grant(c)
	})
	r.work(1, succeed)
	r.queue("op")
	equal(r, "operation", r.outcome(1).GetOperation(), "op")
	equal(r, "claims", asked.Load(), 2)
}

func TestALostClaimStopsTheWorkAndReportsNothing(t *testing.T) {
	for cause, renewal := range map[string]*casementv1.ClaimResponse{
		"another worker has it":          {Refusal: "another worker has it"},
		"the claim could not be renewed": {Error: "the API server is down"},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			r.answer(bus.Claim, "", grantFor(3*time.Second))
			r.answer(bus.Renew, "", func(*casementv1.ClaimRequest) *casementv1.ClaimResponse { return renewal })
			ended := make(chan error, 1)
			stop := r.work(1, untilStopped(make(chan struct{}, 1), ended))
			r.queue("op")
			equal(r, "cause", receive(r, ended).Error(), cause)
			stop()
			equal(r, "events", r.stored(bus.EventsStream), 0)
		})
	}
}

func TestARenewedClaimOutlastsItsTTL(t *testing.T) {
	r := newRig(t)
	renewed := make(chan string, 100)
	r.answer(bus.Claim, "", grantFor(3*time.Second))
	r.answer(bus.Renew, "", func(c *casementv1.ClaimRequest) *casementv1.ClaimResponse {
		renewed <- c.GetClaimant()
		return grant(c)
	})
	r.work(1, func(ctx context.Context, _ *bus.Work) *casementv1.Outcome {
		for range 7 { // Six renewals make one TTL.
			select {
			case <-renewed:
			case <-ctx.Done():
			}
		}
		return &casementv1.Outcome{Failure: bus.Failure(ctx.Err(), reason.Interrupted)}
	})
	r.queue("op")
	equal(r, "failure", r.outcome(1).GetFailure(), nil)
}

func TestABusyWorkerLeavesJobsToOthers(t *testing.T) {
	r := newRig(t)
	r.answer(bus.Claim, "", grant)
	began := make(chan struct{}, 3)
	r.work(2, untilStopped(began, make(chan error, 3)))
	for _, operation := range []string{"1", "2", "3"} {
		r.queue(operation)
	}
	receive(r, began)
	receive(r, began)
	r.work(1, succeed)
	equal(r, "the second worker's job", r.outcome(1).GetOperation(), "3")
}

func TestWorkGoesOnAfterTheStreamsAreLost(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"storage wiped": (*rig).wipe,
		"streams deleted": func(r *rig) {
			check(errors.Join(r.js.DeleteStream(r.Context(), bus.JobsStream), r.js.DeleteStream(r.Context(), bus.EventsStream)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.answer(bus.Claim, "", grant)
			began, lost := make(chan struct{}, 2), make(chan struct{})
			r.work(2, func(context.Context, *bus.Work) *casementv1.Outcome {
				began <- struct{}{}
				<-lost
				return new(casementv1.Outcome)
			})
			r.queue("before")
			receive(r, began)
			lose(r)
			close(lost)
			r.createStreams()
			equal(r, "the job that was under way", r.outcome(1).GetOperation(), "before")
			r.queue("after")
			equal(r, "a new job", r.outcome(2).GetOperation(), "after")
		})
	}
}

func TestShutdownReportsARunningJobAsInterrupted(t *testing.T) {
	r := newRig(t)
	r.answer(bus.Claim, "", grant)
	began := make(chan struct{}, 1)
	stop := r.work(1, untilStopped(began, make(chan error, 1)))
	r.queue("op")
	receive(r, began)
	stop()
	equal(r, "reason", r.outcome(1).GetFailure().GetReason(), string(reason.Interrupted))
}

// Unreported, the claim would keep other workers from the job until it ran out.
func TestShutdownReportsAJobThatWasBeingClaimed(t *testing.T) {
	r := newRig(t)
	ctx, shutDown := context.WithCancel(t.Context())
	r.answer(bus.Claim, "", func(c *casementv1.ClaimRequest) *casementv1.ClaimResponse { shutDown(); return grant(c) })
	r.queue("op")
	worker := bus.Worker{Conn: r.connect(siteA), User: siteA, Slots: 1, Log: quiet, Do: untilStopped(make(chan struct{}, 1), make(chan error, 1))}
	check(worker.Run(ctx))
	if r.stored(bus.EventsStream) == 0 {
		t.Fatal("the worker ended without an outcome")
	}
	equal(r, "reason", r.outcome(1).GetFailure().GetReason(), string(reason.Interrupted))
}

func TestAnAdHocJobGoesBackToItsReplicaAndIsNotStored(t *testing.T) {
	r := newRig(t)
	reported := make(chan *casementv1.Outcome, 1)
	check(bus.Serve(t.Context(), r.watcher, bus.Report, "r1", func(_ context.Context, from bus.User, o *casementv1.Outcome) *casementv1.ReportResponse {
		equal(r, "sender", from, siteA)
		reported <- o
		return new(casementv1.ReportResponse)
	}))
	r.answer(bus.Claim, "r1", grant)
	stop := r.work(1, func(_ context.Context, work *bus.Work) *casementv1.Outcome {
		work.Progress("half way", 1, 2, "bytes")
		return &casementv1.Outcome{Log: []byte("a log")}
	})
	r.queueJob(&casementv1.Job{Host: "win-1", Operation: "op", Verb: casementv1.Verb_VERB_LOGS, Replica: "r1"})
	equal(r, "log", string(receive(r, reported).GetLog()), "a log")
	stop()
	equal(r, "events", r.stored(bus.EventsStream), 0)
}

package bus_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestJobsThatWaitHoldNoSlotAndThenTakeTurns(t *testing.T) {
	const slots, waiters = 2, 100
	r := newRig(t)
	r.answer(bus.Claim, "", grant)
	answer := make(chan struct{})
	var working atomic.Int32
	r.work(slots, func(ctx context.Context, work *bus.Work) *casementv1.Outcome {
		if work.Job.GetOperation() != "healthy" {
			work.YieldAfter(time.Millisecond)
			select {
			case <-answer:
			case <-ctx.Done():
			}
		}
		err := work.Resume(ctx)
		if n := working.Add(1); n > slots && err == nil {
			t.Errorf("%d jobs work at once", n)
		}
		time.Sleep(time.Millisecond)
		working.Add(-1)
		return &casementv1.Outcome{Failure: bus.Failure(err, reason.Interrupted)}
	})
	for i := range waiters {
		r.queue(strconv.Itoa(i))
	}
	r.queue("healthy")
	equal(r, "the first job done", r.outcome(1).GetOperation(), "healthy")
	close(answer)
	r.eventually("every job has ended", func() bool { return r.stored(bus.EventsStream) == waiters+1 })
}

// Jobs that have waited are claimed already, and could keep the worker from ever looking at its queue.
func TestAnUrgentJobInTheQueuePassesThoseThatWantTheirSlotBack(t *testing.T) {
	r := newRig(t)
	r.answer(bus.Claim, "", grant)
	const waiters = 20
	answer, began, order := make(chan struct{}), make(chan struct{}, waiters+1), make(chan string, waiters+2)
	r.work(1, func(ctx context.Context, work *bus.Work) *casementv1.Outcome {
		if work.Job.GetOperation() != "urgent" {
			work.YieldAfter(0)
			began <- struct{}{}
			<-answer
		}
		err := work.Resume(ctx)
		order <- work.Job.GetOperation()
		time.Sleep(100 * time.Millisecond)
		return &casementv1.Outcome{Failure: bus.Failure(err, reason.Interrupted)}
	})
	for i := range waiters {
		priority := []casementv1.Priority{casementv1.Priority_PRIORITY_LOW, casementv1.Priority_PRIORITY_UNSPECIFIED}[i%2]
		r.queueJob(&casementv1.Job{Host: "win-1", Operation: priority.String() + strconv.Itoa(i), Priority: priority})
		receive(r, began)
	}
	close(answer)
	receive(r, order)
	// The worker's open pull takes this one, so the urgent one must be fetched afresh.
	r.queueJob(&casementv1.Job{Host: "win-1", Operation: "PRIORITY_LOW", Priority: casementv1.Priority_PRIORITY_LOW})
	r.queueJob(&casementv1.Job{Host: "win-1", Operation: "urgent", Priority: casementv1.Priority_PRIORITY_HIGH})
	for next := ""; next != "urgent"; {
		if next = receive(r, order); strings.HasPrefix(next, "PRIORITY_LOW") {
			t.Fatalf("%s went before the urgent job", next)
		}
	}
}

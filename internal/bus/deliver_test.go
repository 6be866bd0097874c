package bus_test

import (
	"context"
	"testing"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestAnOutcomeThatCannotBeStoredGoesToTheLeader(t *testing.T) {
	r := newRig(t)
	check(r.js.DeleteStream(t.Context(), bus.EventsStream))
	reported := make(chan *casementv1.Event, 1000)
	hear := func(_ context.Context, _ bus.User, e *casementv1.Event) *casementv1.ReportResponse {
		reported <- e
		return new(casementv1.ReportResponse)
	}
	check(bus.Serve(t.Context(), r.watcher, bus.Report, bus.Leader, hear))
	r.answer(bus.Claim, "", grant)
	r.work(1, succeed)
	r.queue("op")

	event := receive(r, reported)
	equal(r, "host", event.GetHost(), "win-1.lab.test")
	equal(r, "operation", event.GetOutcome().GetOperation(), "op")

	r.createStreams()
	equal(r, "the outcome in the history", r.outcome(1).GetOperation(), "op")
}

package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// Work is one claimed job.
type Work struct {
	Job   *casementv1.Job
	Claim *casementv1.ClaimResponse
	// Log names the host and the operation.
	Log *slog.Logger

	worker  *Worker
	ticket  *ticket
	request *casementv1.ClaimRequest
}

// Failure turns an error into an outcome's failure, under its own reason code if it has one.
func Failure(err error, fallback reason.Code) *casementv1.Failure {
	if err == nil {
		return nil
	}
	return &casementv1.Failure{Reason: string(reason.Of(err, fallback)), Message: strings.ToValidUTF8(err.Error(), "?")}
}

// Progress tells people how far the job is. An ad-hoc job leaves no history.
func (w *Work) Progress(summary string, done, total int64, unit string) {
	if w.Job.GetReplica() != "" {
		return
	}
	progress := &casementv1.Progress{Operation: w.Job.GetOperation(), Sequence: w.Claim.GetSequence(), Done: done, Total: total, Unit: unit}
	event := &casementv1.Event{Host: w.Job.GetHost(), Summary: summary, Body: &casementv1.Event_Progress{Progress: progress}}
	if err := Announce(w.worker.Conn, w.worker.User, event); err != nil {
		w.Log.Debug("progress not sent", "error", err)
	}
}

// YieldAfter gives the job's slot to another unless Resume is called within patience. It replaces an earlier call.
// A job calls it before it waits for something that may never answer.
func (w *Work) YieldAfter(patience time.Duration) { w.ticket.yieldAfter(patience) }

// Resume returns once the job has a slot again. A job that has nothing left to do need not call it.
func (w *Work) Resume(ctx context.Context) error { return w.ticket.hold(ctx) }

func (w *Work) call(ctx context.Context, method Method) (*casementv1.ClaimResponse, error) {
	response := new(casementv1.ClaimResponse)
	if err := Call(ctx, w.worker.Conn, method, w.worker.User, w.Job.GetReplica(), w.request, response); err != nil {
		return nil, err
	}
	if response.GetError() != "" {
		return nil, errors.New(response.GetError())
	}
	return response, nil
}

// claim asks again after a time-out, since the claim may have been granted and only its answer lost.
func (w *Work) claim(ctx context.Context) (err error) {
	w.Claim, err = w.call(ctx, Claim)
	if errors.Is(err, context.DeadlineExceeded) {
		w.Claim, err = w.call(ctx, Claim)
	}
	return err
}

// run works until ctx ends, and reports until lingering does.
func (w *Work) run(ctx, lingering context.Context, js jetstream.JetStream) {
	claimed, lose := context.WithCancelCause(lingering)
	defer lose(nil)
	go w.renew(claimed, lose)
	working, stop := context.WithCancel(claimed)
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	outcome := &casementv1.Outcome{Failure: Failure(w.Resume(working), reason.Interrupted)}
	if outcome.GetFailure() == nil {
		outcome = w.worker.Do(working, w)
	}
	w.ticket.end()
	if claimed.Err() != nil {
		w.Log.Info("job given up", "why", context.Cause(claimed))
		return
	}
	if ctx.Err() != nil && outcome.GetFailure() != nil {
		outcome.Failure = &casementv1.Failure{Reason: string(reason.Interrupted), Message: "the worker was shut down"}
	}
	outcome.Operation, outcome.Sequence, outcome.Verb = w.Job.GetOperation(), w.Claim.GetSequence(), w.Job.GetVerb()
	if w.Job.GetReplica() != "" {
		if err := Call(claimed, w.worker.Conn, Report, w.worker.User, w.Job.GetReplica(), outcome, new(casementv1.ReportResponse)); err != nil {
			w.Log.Debug("ad-hoc job not reported", "error", err)
		}
		return
	}
	w.report(claimed, js, outcome)
}

// report logs a recorded job's outcome and sends it to the watcher.
func (w *Work) report(ctx context.Context, js jetstream.JetStream, outcome *casementv1.Outcome) {
	outcome.Log = nil
	verb := strings.ToLower(strings.TrimPrefix(outcome.GetVerb().String(), "VERB_"))
	summary := verb + " succeeded"
	if f := outcome.GetFailure(); f != nil {
		summary = fmt.Sprintf("%s failed: %s: %s", verb, f.GetReason(), f.GetMessage())
	}
	event := &casementv1.Event{Host: w.Job.GetHost(), Summary: summary, Body: &casementv1.Event_Outcome{Outcome: outcome}}
	w.Log.Info(text.Line(summary, maxSummary))
	w.deliver(ctx, js, event)
}

func (w *Work) renew(ctx context.Context, lose context.CancelCauseFunc) {
	ttl := max(w.Claim.GetTtl().AsDuration(), time.Second)
	expiry := time.AfterFunc(ttl, func() { lose(errors.New("the claim could not be renewed")) })
	defer expiry.Stop()
	for sleep(ctx, ttl/6); ctx.Err() == nil; sleep(ctx, ttl/6) {
		asked := time.Now()
		attempt, cancel := context.WithTimeout(ctx, ttl/3)
		response, err := w.call(attempt, Renew)
		cancel()
		switch {
		case err != nil:
		case response.GetRefusal() != "":
			lose(errors.New(response.GetRefusal()))
		default:
			expiry.Reset(ttl - time.Since(asked))
		}
	}
}

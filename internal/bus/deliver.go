package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// storeTimeout bounds one try. A stream that has had a write error does not answer at all.
const storeTimeout = 5 * time.Second

// deliver tries to store an outcome for as long as the claim is held, and after each failure hands it to the leader directly.
// The claim ends once the leader has acted on the outcome. If it ends sooner, the watcher has the work done again.
func (w *Work) deliver(ctx context.Context, js jetstream.JetStream, event *casementv1.Event) {
	var warned, handedOver bool
	for ; ctx.Err() == nil; sleep(ctx, pause) {
		attempt, cancel := context.WithTimeout(ctx, storeTimeout)
		err := Store(attempt, js, w.worker.User, event, jetstream.WithMsgID(w.request.GetClaimant()))
		cancel()
		if err == nil {
			return
		}
		if ctx.Err() != nil {
			break
		}
		if !warned {
			w.Log.Warn("NATS did not store the outcome, so it goes to the watcher directly", "stream", EventsStream, "error", err)
			warned = true
		}
		if Call(ctx, w.worker.Conn, Report, w.worker.User, Leader, event, new(casementv1.ReportResponse)) == nil {
			handedOver = true
		}
	}
	if !handedOver {
		w.Log.Warn("outcome not delivered", "why", context.Cause(ctx))
	}
}

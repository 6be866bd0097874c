package modeltest

import (
	"maps"

	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/webhook"
)

// webhooks plays package webhook for one leader.
type webhooks struct {
	w       *world
	calls   map[string]webhook.Call
	answers map[string]hostview.WebhookAnswer
}

func newWebhooks(w *world) *webhooks {
	return &webhooks{w: w, calls: map[string]webhook.Call{}, answers: map[string]hostview.WebhookAnswer{}}
}

func (h *webhooks) Want(host string, call webhook.Call) {
	if h.calls[host] != call {
		delete(h.answers, host)
	}
	h.calls[host] = call
	maps.DeleteFunc(h.calls, func(_ string, call webhook.Call) bool { return call == webhook.Call{} })
}

func (h *webhooks) Answer(host string) hostview.WebhookAnswer { return h.answers[host] }

// send makes each call that has no final answer. The answer may be lost.
func (h *webhooks) send() {
	for _, host := range sortedKeys(h.calls) {
		last := h.answers[host]
		if last.Passed || last.Refused {
			continue
		}
		answer := h.w.serveWebhook(h.calls[host].Body)
		answer.ID = h.calls[host].Body.ID
		if answer != last && !h.w.unlucky() {
			h.answers[host] = answer
			h.w.controller.WakeHost(host)
		}
	}
}

package controller

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/webhook"
)

// Webhooks makes the calls that statuses ask for.
type Webhooks interface {
	Want(host string, call webhook.Call)
	Answer(host string) hostview.WebhookAnswer
}

// wantWebhook does nothing before the first pass, which wakes every host. h is nil for a host that is gone.
func (c *Controller) wantWebhook(name string, h *v1alpha1.WindowsHost) {
	if p := c.pass.Load(); p != nil {
		c.Webhooks.Want(name, webhook.For(h, p.view.Pools))
	}
}

// hookName is empty for a host that waits for none.
func hookName(h *v1alpha1.WindowsHost) string {
	if run := h.Status.CurrentHook(); run != nil {
		return run.Name
	}
	return ""
}

// announceIgnoredHook tells of a failure that no reason will show.
func (c *Controller) announceIgnoredHook(before, after *v1alpha1.WindowsHost) {
	was, is := before.Status.IgnoredHook, after.Status.IgnoredHook
	if is == nil || was != nil && was.ID == is.ID {
		return
	}
	t := transitionOf(after)
	t.Message = is.Message + "; the task goes on"
	c.Events.Event(after, corev1.EventTypeWarning, "HookIgnored", t.GetMessage())
	c.tell(after, t.GetMessage(), &casementv1.Event{Body: &casementv1.Event_Transition{Transition: t}})
}

// approvalResult words the event for an approval that nothing waited for. It is empty for any other action.
func approvalResult(action v1alpha1.Action, value string, before *v1alpha1.HostStatus) string {
	if action == v1alpha1.ActionApprove && !before.CurrentHook().ApprovedBy(value) {
		return "dropped, since the host waits for no such approval"
	}
	return ""
}

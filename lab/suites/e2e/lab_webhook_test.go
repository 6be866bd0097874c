package e2e

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/lab/labtest"
)

func TestTheLabsWebhookHoldsWritesToOneNodeUntilItIsRemoved(t *testing.T) {
	e := labtest.Shared(t)
	held := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: e.Pool + "-held"}}
	other := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: e.Pool + "-other"}}
	webhook, err := e.HangNodeWrites(e.Ctx, held.Name)
	e.Must(err)
	t.Cleanup(func() { e.Must(webhook.Remove(context.WithoutCancel(e.Ctx))) })

	created := make(chan error, 1)
	go func() { created <- e.Client.Create(e.Ctx, held) }()
	e.Eventually("the write to be held", func() error {
		if webhook.Held() == 0 {
			return errors.New("the webhook has held nothing")
		}
		return nil
	})
	e.Must(e.Client.Create(e.Ctx, other))
	e.Must(e.Client.Delete(e.Ctx, other))
	select {
	case err := <-created:
		t.Fatalf("the write ended while the webhook hung: %v", err)
	default:
	}

	e.Must(webhook.Remove(e.Ctx))
	e.Must(<-created)
	e.Must(e.Client.Delete(e.Ctx, held))
}

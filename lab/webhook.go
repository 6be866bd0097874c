package lab

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab/internal/pki"
)

// webhookTimeout is the longest that Kubernetes lets a webhook take, in seconds.
const webhookTimeout = 30

// HangingWebhook is a validating admission webhook that does not answer. The API server
// refuses each write that it was asked about after 30 seconds.
type HangingWebhook struct {
	client        client.Client
	configuration *registrationv1.ValidatingWebhookConfiguration

	called     context.Context // ends at the first call
	markCalled context.CancelFunc
	released   chan struct{}
	release    sync.Once
	held       atomic.Int32
}

// HangNodeWrites returns once every creation, update and deletion of one Node hangs, its kubelet's
// included. The Node need not exist. ctx bounds only the start.
func (l *Lab) HangNodeWrites(ctx context.Context, node string) (*HangingWebhook, error) {
	ca := pki.NewCA("casement-lab-webhook")
	listener, err := tls.Listen("tcp", l.hostPort(0), &tls.Config{Certificates: []tls.Certificate{ca.Server(l.Address).TLS()}})
	if err != nil {
		return nil, err
	}
	w := &HangingWebhook{client: l.Client, released: make(chan struct{})}
	w.configuration = nodeWebhook(node, "https://"+listener.Addr().String(), ca.Cert)
	w.called, w.markCalled = context.WithCancel(context.Background())

	// The server outlasts Remove, since the API server goes on calling until it has seen the deletion.
	server := &http.Server{Handler: http.HandlerFunc(w.serve), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	l.onStop(func() { _ = server.Close() })

	if err := l.Client.Create(ctx, w.configuration); err != nil {
		return nil, err
	}
	if err := w.awaitFirstCall(ctx, node); err != nil {
		return nil, errors.Join(err, w.Remove(context.WithoutCancel(ctx)))
	}
	return w, nil
}

// Held returns how many writes, other than dry runs, the webhook has left waiting so far.
func (w *HangingWebhook) Held() int { return int(w.held.Load()) }

// Remove allows the writes that are waiting and all later ones, and deletes the webhook. It may be called again.
func (w *HangingWebhook) Remove(ctx context.Context) error {
	w.release.Do(func() { close(w.released) })
	return client.IgnoreNotFound(w.client.Delete(ctx, w.configuration))
}

func (w *HangingWebhook) awaitFirstCall(ctx context.Context, node string) error {
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.called, cancel)()
	return Wait(ctx, func() error {
		err := w.client.Create(attempt, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, client.DryRunAll)
		if w.called.Err() == nil {
			return errors.Join(fmt.Errorf("the webhook has not been asked about Node %s", node), err)
		}
		return nil
	})
}

func (w *HangingWebhook) serve(response http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(response, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	w.markCalled()
	select {
	case <-w.released:
	default:
		if dryRun := review.Request.DryRun; dryRun == nil || !*dryRun {
			w.held.Add(1)
		}
	}
	select {
	case <-request.Context().Done():
	case <-w.released:
		allowed := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		response.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(response).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: allowed})
	}
}

func nodeWebhook(node, url string, ca []byte) *registrationv1.ValidatingWebhookConfiguration {
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "hang-"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:         "hang.lab.test",
			ClientConfig: registrationv1.WebhookClientConfig{URL: &url, CABundle: ca},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update, registrationv1.Delete},
				Rule: registrationv1.Rule{
					APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes", "nodes/status"},
				},
			}},
			MatchConditions:         []registrationv1.MatchCondition{{Name: "node", Expression: fmt.Sprintf("request.name == %q", node)}},
			FailurePolicy:           new(registrationv1.Fail),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(webhookTimeout)),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

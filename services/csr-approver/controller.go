package csrapprover

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	informers "k8s.io/client-go/informers/certificates/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// kubeletPatience is how long a kubelet waits for a pending request before it makes another.
const kubeletPatience = 15 * time.Minute

type controller struct {
	client   kubernetes.Interface
	nats     *nats.Conn
	log      *slog.Logger
	joinUser string

	informer cache.SharedIndexInformer
	// queue holds names of CSRs. Its own back-off is for failures.
	queue workqueue.TypedRateLimitingInterface[string]
	// revisits paces rechecks of refused requests, and of others' nodes: the watcher may yet learn, as after a restore, that one is ours.
	revisits  workqueue.TypedRateLimiter[string]
	decisions *prometheus.CounterVec

	mu sync.Mutex
	// setAside holds pending CSRs that do not wait for us.
	setAside sets.Set[types.UID]
}

func newController(client kubernetes.Interface, joinUser string, deps Deps) *controller {
	c := &controller{
		client: client, nats: deps.NATS, log: deps.Log, joinUser: joinUser,
		informer: informers.NewCertificateSigningRequestInformer(client, 0, nil),
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 2*time.Second)),
		revisits: workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, 2*time.Minute),
		setAside: sets.New[types.UID](),
	}
	c.registerMetrics(deps.Metrics)
	return c
}

func (c *controller) run(ctx context.Context) error {
	defer c.queue.ShutDown()
	_, err := c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    c.enqueue,
		UpdateFunc: func(_, current any) { c.enqueue(current) },
		DeleteFunc: c.forget,
	})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		c.informer.RunWithContext(ctx)
		c.queue.ShutDown()
	})
	for {
		name, stopped := c.queue.Get()
		if stopped {
			return nil
		}
		// One goroutine each, so that an unanswered question holds up no other request.
		running.Go(func() {
			defer c.queue.Done(name)
			c.process(ctx, name)
		})
	}
}

func (c *controller) enqueue(object any) {
	if csr, ok := object.(*certificatesv1.CertificateSigningRequest); ok && c.mayBeWaiting(csr) {
		c.queue.Add(csr.Name)
	}
}

func (c *controller) forget(object any) {
	if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = gone.Obj
	}
	if csr, ok := object.(*certificatesv1.CertificateSigningRequest); ok {
		c.revisits.Forget(csr.Name)
		c.markAside(csr, false)
	}
}

// mayBeWaiting reports whether a CSR is undecided and could be ours.
func (c *controller) mayBeWaiting(csr *certificatesv1.CertificateSigningRequest) bool {
	for _, condition := range csr.Status.Conditions {
		switch condition.Type {
		case certificatesv1.CertificateApproved, certificatesv1.CertificateDenied, certificatesv1.CertificateFailed:
			return false
		}
	}
	return kindOf(csr, c.joinUser) != ""
}

func (c *controller) process(ctx context.Context, name string) {
	var err error
	object, _, _ := c.informer.GetStore().GetByKey(name) // The store's lookup cannot fail.
	if csr, ok := object.(*certificatesv1.CertificateSigningRequest); ok && c.mayBeWaiting(csr) {
		err = c.handle(ctx, csr)
	}
	if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
		c.queue.Forget(name)
		return
	}
	// A conflict means that another approver was first, which the next sync will show.
	if c.queue.NumRequeues(name) == 0 && !apierrors.IsConflict(err) {
		c.log.Warn("cannot decide a certificate request yet", "request", name, "error", err)
	}
	c.queue.AddRateLimited(name)
}

func (c *controller) handle(ctx context.Context, csr *certificatesv1.CertificateSigningRequest) error {
	r := inspect(csr, kindOf(csr, c.joinUser))
	answer, err := c.ask(ctx, r.question)
	if err != nil {
		return err
	}
	d, ours := decide(r, answer)
	if !ours {
		c.markAside(csr, true)
		c.queue.AddAfter(csr.Name, c.revisits.When(csr.Name))
		return nil
	}
	if !d.approved {
		version, err := c.client.Discovery().ServerVersionWithContext(ctx)
		if err != nil {
			return fmt.Errorf("read the API server's version: %w", err)
		}
		if !denies(r.kind, csr.Spec.SignerName, version.GitVersion) {
			c.leavePending(csr, r, answer.GetHost(), d)
			return nil
		}
	}
	c.markAside(csr, false)
	if err := c.write(ctx, csr, d); err != nil {
		return err
	}
	c.record(csr, r, answer.GetHost(), d)
	return nil
}

// leavePending records a refusal once. It asks again while the kubelet waits, since a probe or an edit may end the objection.
func (c *controller) leavePending(csr *certificatesv1.CertificateSigningRequest, r request, host string, d decision) {
	if c.markAside(csr, true) {
		d.message += "; the request is left pending"
		c.record(csr, r, host, d)
	}
	if r.fault == nil && time.Since(csr.CreationTimestamp.Time) < kubeletPatience {
		c.queue.AddAfter(csr.Name, c.revisits.When(csr.Name))
	}
}

func (c *controller) ask(ctx context.Context, question *casementv1.AuthorizeRequest) (*casementv1.AuthorizeResponse, error) {
	if question == nil {
		return nil, nil
	}
	answer := new(casementv1.AuthorizeResponse)
	if err := bus.Call(ctx, c.nats, bus.Authorize, bus.Approver, "", question, answer); err != nil {
		return nil, err
	}
	if answer.GetError() != "" {
		return nil, fmt.Errorf("the watcher cannot answer: %s", answer.GetError())
	}
	return answer, nil
}

// markAside reports whether the mark changed.
func (c *controller) markAside(csr *certificatesv1.CertificateSigningRequest, aside bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.setAside.Has(csr.UID)
	if aside {
		c.setAside.Insert(csr.UID)
	} else {
		c.setAside.Delete(csr.UID)
	}
	return was != aside
}

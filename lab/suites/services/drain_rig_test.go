package services

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/drainer"
)

const retryDelay = 200 * time.Millisecond

// drainRig is a drainer, a cordoned Node and a namespace of the same name. The test plays the kubelet.
type drainRig struct {
	*rig
	name    string
	node    *corev1.Node
	owner   *corev1.ConfigMap
	metrics *prometheus.Registry

	orders    journal[*casementv1.DrainAssignment]
	claimLost atomic.Bool
	// evictions holds the time of each eviction request.
	evictions journal[time.Time]
	// intercept, if set before a drain, sees each request first and may fail it.
	intercept atomic.Pointer[func(*http.Request) error]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func isEviction(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/eviction") }

func newDrainRig(t *testing.T, ready corev1.ConditionStatus) *drainRig {
	t.Parallel()
	d := &drainRig{rig: newRig(t), name: "drain-" + strings.ToLower(rand.Text()[:8]), metrics: prometheus.NewRegistry()}
	d.node = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: d.name},
		Spec:       corev1.NodeSpec{Unschedulable: true},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Now()}}},
	}
	d.owner = &corev1.ConfigMap{ObjectMeta: d.meta("owner")}
	d.create(d.node, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.name}}, d.owner, &corev1.ServiceAccount{ObjectMeta: d.meta("app")})

	for _, method := range []bus.Method{bus.Claim, bus.Renew} {
		check(t, bus.Serve(t.Context(), d.watcher, method, "", d.answerClaim))
	}
	api := d.account(bus.Drainer)
	api.QPS = -1 // As in the drainer's binary.
	api.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if isEviction(r) {
				d.evictions.add(time.Now())
			}
			if intercept := d.intercept.Load(); intercept != nil {
				if err := (*intercept)(r); err != nil {
					return nil, err
				}
			}
			return next.RoundTrip(r)
		})
	})
	deps := drainer.Deps{NATS: d.connect(bus.Drainer), Kube: api, Log: d.log, Metrics: d.metrics}
	d.start(func(ctx context.Context) error {
		return drainer.Run(ctx, drainer.Config{Drains: 2, EvictionRetryDelay: retryDelay}, deps)
	})
	return d
}

func (d *drainRig) answerClaim(context.Context, bus.User, *casementv1.ClaimRequest) *casementv1.ClaimResponse {
	if d.claimLost.Load() {
		return &casementv1.ClaimResponse{Refusal: "another worker has the job"}
	}
	orders := d.orders.all()
	return &casementv1.ClaimResponse{
		Sequence: uint64(len(orders)), Ttl: durationpb.New(20 * time.Second),
		Assignment: &casementv1.ClaimResponse_Drain{Drain: orders[len(orders)-1]},
	}
}

func (d *drainRig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: d.name, Name: name}
}

func (d *drainRig) create(objects ...client.Object) {
	for _, object := range objects {
		check(d.t, shared.Client.Create(d.t.Context(), object))
	}
}

// runPod puts a running pod, with a controller and the label app=name, on the node.
func (d *drainRig) runPod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: d.meta(name), Spec: corev1.PodSpec{
		NodeName: d.name, ServiceAccountName: "app", TerminationGracePeriodSeconds: new(int64(45)),
		Containers: []corev1.Container{{Name: "app", Image: "registry.lab.test/app"}},
	}}
	pod.Labels = map[string]string{"app": name}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d.owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	for _, edit := range edits {
		edit(pod)
	}
	d.create(pod)
	running := `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	check(d.t, shared.Client.Status().Patch(d.t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(running))))
	return pod
}

// protect makes a budget that lets no pod with the label app=app go.
func (d *drainRig) protect(name, app string) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: d.meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
	}}
	d.create(budget)
	return budget
}

func (d *drainRig) isTerminating(pod *corev1.Pod) bool {
	check(d.t, shared.Client.Get(d.t.Context(), client.ObjectKeyFromObject(pod), pod))
	return pod.DeletionTimestamp != nil
}

func (d *drainRig) awaitEviction(pod *corev1.Pod) {
	eventually(d.t, "the eviction of "+pod.Name, func() bool { return d.isTerminating(pod) })
}

// end does what a kubelet does once a pod's containers have stopped.
func (d *drainRig) end(pod *corev1.Pod) {
	check(d.t, shared.Client.Delete(d.t.Context(), pod, client.GracePeriodSeconds(0)))
}

// drain queues a job with a pool's default settings, after edits.
func (d *drainRig) drain(edits ...func(*casementv1.DrainAssignment)) {
	order := &casementv1.DrainAssignment{
		Node: d.name, NodeUid: string(d.node.UID), Timeout: durationpb.New(10 * time.Minute), GracePeriodSeconds: -1, DeleteEmptyDirData: true,
	}
	for _, edit := range edits {
		edit(order)
	}
	d.orders.add(order)
	job, err := proto.Marshal(&casementv1.Job{Host: d.name, Operation: rand.Text(), Verb: casementv1.Verb_VERB_DRAIN})
	check(d.t, err)
	_, err = d.js.Publish(d.t.Context(), bus.Drainer.Jobs(), job)
	check(d.t, err)
}

func briefly(order *casementv1.DrainAssignment) { order.Timeout = durationpb.New(5 * time.Second) }

// outcome waits for the last drain to end. It returns "" for success, else the reason and the message.
func (d *drainRig) outcome() (failure string) {
	d.t.Helper()
	eventually(d.t, "the outcome", func() bool {
		for _, event := range d.events.all() {
			if o := event.GetOutcome(); o.GetSequence() == uint64(len(d.orders.all())) {
				if f := o.GetFailure(); f != nil {
					failure = f.GetReason() + ": " + f.GetMessage()
				}
				return true
			}
		}
		return false
	})
	return failure
}

func (d *drainRig) wantOutcome(want string) {
	d.t.Helper()
	if got := d.outcome(); got != want {
		d.t.Fatalf("got outcome %q, want %q", got, want)
	}
}

// progress returns the summaries of the progress events with a unit.
func (d *drainRig) progress(unit string) (summaries []string) {
	for _, event := range d.events.all() {
		if event.GetProgress().GetUnit() == unit {
			summaries = append(summaries, event.GetSummary())
		}
	}
	return summaries
}

func (d *drainRig) awaitBlocked() {
	eventually(d.t, "news of the block", func() bool { return len(d.progress("blocked")) > 0 })
}

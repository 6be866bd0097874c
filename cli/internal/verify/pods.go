package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/podcheck"
)

const (
	labelRun       = "casement.dev/verify-run"
	pollInterval   = 500 * time.Millisecond
	requestTimeout = 30 * time.Second
)

var inChecksNamespace = client.InNamespace(v1alpha1.ChecksNamespace)

// testPod is a pod whose passing is the result of a check.
type testPod struct {
	*Result
	target target
	// pod is as last seen.
	pod      *corev1.Pod
	deadline time.Time
	decided  bool
	// about begins the result's detail.
	about string
}

func (r *run) request(t target, image string) podcheck.Request {
	name := fmt.Sprintf("%s%s-%d", podcheck.NamePrefix, r.id, len(r.pods))
	return podcheck.Request{Name: name, Purpose: v1alpha1.TestPodForVerify, Host: t.host, Image: image}
}

func (r *run) timeout(t target) time.Duration { return cmp.Or(r.Timeout, t.pool.TestPodTimeout()) }

func (r *run) start(ctx context.Context, t target, check string, pod *corev1.Pod) *testPod {
	pod.Labels[labelRun] = r.id
	// The watcher deletes a pod that is this old, should this process be killed. A server outlasts its clients.
	pod.Spec.ActiveDeadlineSeconds = new(int64((2*r.timeout(t) + 10*time.Minute).Seconds()))
	p := &testPod{Result: r.add(t.host, check, "not run"), target: t, pod: pod}
	if err := r.create(ctx, pod); err != nil {
		p.decide(false, err.Error())
	}
	p.deadline = time.Now().Add(r.timeout(t))
	r.pods = append(r.pods, p)
	return p
}

// create lets a request finish that has begun, or the object might come after the clean-up.
func (r *run) create(ctx context.Context, object client.Object) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	return r.client.Create(ctx, object)
}

func (p *testPod) decide(passed bool, detail string) {
	p.decided = true
	p.Passed = passed
	p.Detail = strings.Trim(p.about+": "+detail, ": ")
}

// await returns when each pod has passed, ended or run out of time.
func (r *run) await(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		var events corev1.EventList
		err := cmp.Or(
			r.client.List(ctx, &pods, inChecksNamespace, client.MatchingLabels{labelRun: r.id}),
			r.client.List(ctx, &events, inChecksNamespace, client.MatchingFields{"type": corev1.EventTypeWarning}),
		)
		if err != nil {
			return false, err
		}
		byName := map[string]*corev1.Pod{}
		for _, pod := range pointers(pods.Items) {
			byName[pod.Name] = pod
		}
		warnings := pointers(events.Items)
		for _, p := range r.pods {
			if !p.decided {
				p.see(byName[p.pod.Name], warnings)
			}
		}
		return !slices.ContainsFunc(r.pods, func(p *testPod) bool { return !p.decided }), nil
	})
}

func (p *testPod) see(pod *corev1.Pod, warnings []*corev1.Event) {
	if pod == nil {
		p.decide(false, "the pod was deleted, as by a drain")
		return
	}
	p.pod = pod
	switch state := podcheck.Evaluate(pod, warnings); {
	case state.Passed:
		p.decide(true, "")
	case state.Ended || time.Now().After(p.deadline):
		p.decide(false, cmp.Or(state.Complaint, fmt.Sprintf("the pod is %s, and the kubelet gives no cause", pod.Status.Phase)))
	}
}

// cleanUp goes by label, since a creation whose answer was lost may have happened.
func (r *run) cleanUp(ctx context.Context) error {
	if len(r.pods) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	err := r.client.DeleteAllOf(ctx, &corev1.Pod{}, inChecksNamespace, client.MatchingLabels{labelRun: r.id})
	if r.Image != "" {
		if serviceErr := r.client.Delete(ctx, r.service()); !apierrors.IsNotFound(serviceErr) {
			err = errors.Join(err, serviceErr)
		}
	}
	if err != nil {
		return fmt.Errorf("delete what has the label %s=%s in namespace %s: %w", labelRun, r.id, v1alpha1.ChecksNamespace, err)
	}
	return nil
}

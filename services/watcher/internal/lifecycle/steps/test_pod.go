package steps

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/podcheck"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// TestPod waits for the node's HostProcess DaemonSet pods, and then for a new pod to start there.
// It asks for that pod by naming it in the task's status.
var TestPod = Step{Name: v1alpha1.StepTestPod, Activity: "checking that the node runs pods", Enter: expectPods, Run: testPod}

// endedPodPause is the least time between two test pods.
const endedPodPause = 10 * time.Second

func expectPods(v *hostview.View, s *v1alpha1.HostStatus) {
	s.Task.TestPod = nil
	s.Task.Deadline = v.DeadlineIn(v.Spec.TestPodTimeout())
}

func testPod(v *hostview.View) Result {
	checks, attempt := v.PodChecks, v.Status.Task.TestPod
	switch {
	case v.Node == nil:
		return repeat()
	case v.Spec.TestPod.Disabled:
		return done().recording(podsRun)
	case !checks.Known, awaitsLabels(v):
		return Result{}
	case v.Status.Task.Deadline == nil && checks.Refusal == "":
		return Result{}.recording(func(s *v1alpha1.HostStatus) { s.Task.Deadline = v.DeadlineIn(v.Spec.TestPodTimeout()) })
	case checks.Refusal != "":
		// That is no fault of the node or of its revision, so the clock stops.
		refused := Result{Finding: reason.TestPodRefused.Findingf("%s", checks.Refusal)}
		return refused.recording(func(s *v1alpha1.HostStatus) { s.Task.Deadline = nil })
	case len(checks.DaemonSets) > 0:
		return awaitPods(v, text.Line(strings.Join(checks.DaemonSets, "; "), maxMessage/2), nil)
	case attempt == nil:
		return Result{}.recording(func(s *v1alpha1.HostStatus) {
			expectPods(v, s)
			s.Task.TestPod = newAttempt(v, "")
		})
	case checks.Name != attempt.Name:
		return Result{}
	}
	return awaitTestPod(v)
}

// awaitsLabels is true for a new Node that lacks its pool's labels so far. DaemonSets may select it by them.
func awaitsLabels(v *hostview.View) bool {
	return v.In(v1alpha1.TaskJoin) && v.Node.Labels[v1alpha1.NodeLabelHostID] == ""
}

func awaitTestPod(v *hostview.View) Result {
	checks, task := v.PodChecks, v.Status.Task
	if checks.Passed && v.NodeReady() {
		return done().recording(podsRun)
	}
	complaint := cmp.Or(checks.Complaint, task.TestPod.LastFailure)
	patience := v.Spec.TestPodTimeout()
	if checks.Ended {
		patience = min(patience, endedPodPause)
	}
	replaceAt := task.TestPod.StartedAt.Add(patience)
	if v.Reached(replaceAt) && (checks.Ended || v.Overdue()) {
		return awaitPods(v, aboutTestPod(complaint), newAttempt(v, complaint))
	}
	r := awaitPods(v, aboutTestPod(complaint), nil)
	r.Until = replaceAt
	return r
}

func aboutTestPod(complaint string) string {
	if complaint == "" {
		return ""
	}
	return "test pod: " + complaint
}

// awaitPods fails once the time is up. A task that stays at the step goes on trying. next, if set, replaces the test pod.
func awaitPods(v *hostview.View, cause string, next *v1alpha1.TestPodAttempt) Result {
	var r Result
	// The pod's image may need the very mirror that was just added.
	if v.LiveIsStale() && !v.Status.Task.Restart {
		r = run(v, v1alpha1.VerbActivate)
		if v.Succeeded != "" {
			r.Pause = v.PollInterval()
		}
	}
	if !v.NodeReady() {
		cause = v.NodeNotReady().Message
	}
	overdue := v.Overdue()
	if overdue {
		cause = cmp.Or(cause, "the test pod has neither become Ready with an address nor succeeded, and the kubelet gives no cause")
		r = r.failing(reason.TestPodFailed.Findingf("node %s ran no pod within %s: %s", v.Status.NodeName, v.Spec.TestPodTimeout(), cause))
	} else if cause != "" {
		r.Finding = reason.AwaitingPods.Findingf("%s", cause)
	}
	return r.recording(func(s *v1alpha1.HostStatus) {
		s.Task.TestPod = cmp.Or(next, s.Task.TestPod)
		s.FailedTestPod = s.FailedTestPod || overdue
	})
}

// newAttempt has a name that no pod has had, so nothing from before the switch or the reboot can pass for it.
func newAttempt(v *hostview.View, lastFailure string) *v1alpha1.TestPodAttempt {
	return &v1alpha1.TestPodAttempt{Name: podcheck.NamePrefix + v.NewID(), StartedAt: metav1.NewTime(v.Now), LastFailure: lastFailure}
}

func podsRun(s *v1alpha1.HostStatus) {
	s.Task.TestPod = nil
	s.FailedTestPod = false
}

package steps

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/podcheck"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

var (
	podStarting = podIs(podcheck.State{})
	podPassed   = podIs(podcheck.State{Passed: true})
	podStuck    = podIs(podcheck.State{Complaint: "no sandbox"})
	podEnded    = podIs(podcheck.State{Ended: true, Complaint: "exit code 1"})
)

func podIs(state podcheck.State) change {
	return func(v *hostview.View) {
		v.Status.Task.TestPod = &v1alpha1.TestPodAttempt{Name: "first", StartedAt: metav1.NewTime(now)}
		v.PodChecks = hostview.PodChecks{Known: true, Name: "first", State: state}
	}
}

func podsListed(v *hostview.View)       { v.PodChecks.Known = true }
func daemonSetAwaited(v *hostview.View) { v.PodChecks.DaemonSets = []string{"calico is not Ready"} }
func otherPod(v *hostview.View)         { v.PodChecks.Name = "from before the reboot" }
func podRefused(v *hostview.View)       { v.PodChecks.Refusal = "exceeded quota" }
func testPodOff(v *hostview.View)       { v.Spec.TestPod.Disabled = true }
func clockStopped(v *hostview.View)     { v.Status.Task.Deadline = nil }
func failedBefore(v *hostview.View)     { v.Status.FailedTestPod = true }
func newMirror(v *hostview.View)        { v.Pool.Live = &plan.Live{} }
func restarting(v *hostview.View)       { v.Status.Task.Restart = true }

func joinsUnlabelled(v *hostview.View) {
	v.Status.Task.Kind = v1alpha1.TaskJoin
	v.Node.Labels = nil
}

func TestTestPod(t *testing.T) {
	check(t, TestPod, table{
		"turned off":                      {given(testPodOff, daemonSetAwaited), "done"},
		"nothing is listed yet":           {given(overdue), "wait"},
		"the Node was deleted":            {given(noNode), "repeat"},
		"a DaemonSet is awaited":          {given(podsListed, daemonSetAwaited), "wait AwaitingPods"},
		"a DaemonSet never comes":         {given(podsListed, daemonSetAwaited, overdue), "fail TestPodFailed"},
		"a DaemonSet fails meanwhile":     {given(podPassed, daemonSetAwaited), "wait AwaitingPods"},
		"the Node has no labels yet":      {given(podPassed, joinsUnlabelled), "wait"},
		"the pod is starting":             {given(podStarting), "wait"},
		"the pod runs":                    {given(podPassed), "done"},
		"it runs at last":                 {given(podPassed, overdue), "done"},
		"another pod runs":                {given(podPassed, otherPod), "wait"},
		"it ran, and the kubelet died":    {given(podPassed, nodeIs(corev1.ConditionUnknown)), "wait AwaitingPods"},
		"the kubelet complains":           {given(podStuck), "wait AwaitingPods"},
		"it complains until the deadline": {given(podStuck, overdue), "fail TestPodFailed"},
		"it is silent until the deadline": {given(podStarting, overdue), "fail TestPodFailed"},
		"the pod ended, with time left":   {given(podEnded), "wait AwaitingPods"},
		"the cluster refuses the pod":     {given(podStarting, podRefused, overdue), "wait TestPodRefused"},
		"a mirror was added":              {given(podStuck, newMirror), "run Activate AwaitingPods"},
		"it would restart every service":  {given(podStuck, newMirror, restarting), "wait AwaitingPods"},
	})
}

func TestWhichTestPodIsAskedFor(t *testing.T) {
	const fresh = podcheck.NamePrefix + "newid001"
	for name, c := range map[string]struct {
		given []change
		want  string
	}{
		"none before the DaemonSets":      {given(podsListed, daemonSetAwaited), ""},
		"the first":                       {given(podsListed), fresh},
		"a slow one is given its time":    {given(podStuck, after(9*time.Minute)), "first"},
		"a stuck one is replaced":         {given(podStuck, overdue, after(10*time.Minute)), fresh},
		"and the next is given its time":  {given(podStuck, overdue, after(time.Minute)), "first"},
		"an ended one stays for a moment": {given(podEnded), "first"},
		"and is then replaced":            {given(podEnded, after(endedPodPause)), fresh},
		"none once it has passed":         {given(podPassed), ""},
	} {
		var got string
		if attempt := recorded(TestPod, c.given...).Task.TestPod; attempt != nil {
			got = attempt.Name
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if attempt := entered(TestPod, podPassed).Task.TestPod; attempt != nil {
		t.Errorf("the step begins with the earlier pod %s", attempt.Name)
	}
}

func TestATestPodsFailureKeepsTheKubeletsWordsAfterThePodIsReplaced(t *testing.T) {
	attempt := recorded(TestPod, podEnded, after(endedPodPause)).Task.TestPod
	v := viewAt(TestPod, podStarting, overdue)
	v.Status.Task.TestPod.LastFailure = attempt.LastFailure
	if message := TestPod.Run(v).Finding.Message; !strings.Contains(message, "exit code 1") {
		t.Errorf("the failure is %q", message)
	}
}

func TestARefusedTestPodStopsTheClock(t *testing.T) {
	if deadline := recorded(TestPod, podStarting, podRefused).Task.Deadline; deadline != nil {
		t.Errorf("while it is refused the deadline is %v", deadline)
	}
	if deadline := recorded(TestPod, podStarting, clockStopped).Task.Deadline; deadline == nil || deadline.Sub(now) < 10*time.Minute {
		t.Errorf("afterwards the deadline is %v", deadline)
	}
}

func TestAFailedTestPodIsRememberedUntilOnePasses(t *testing.T) {
	if !recorded(TestPod, podStuck, overdue).FailedTestPod || !recorded(TestPod, podStuck, failedBefore).FailedTestPod {
		t.Error("the failure is not on record")
	}
	if recorded(TestPod, podPassed, failedBefore).FailedTestPod {
		t.Error("the failure stays on record")
	}
}

package podcheck

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
)

const ready = "conditions: [{type: Ready, status: 'True'}]"

func parse[T any](t *testing.T, manifest string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+manifest+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestEvaluate(t *testing.T) {
	event := func(fields string) *corev1.Event { return parse[corev1.Event](t, fields) }
	events := []*corev1.Event{
		event("involvedObject: {uid: a}, type: Warning, reason: Old, lastTimestamp: '2027-01-04T10:00:00Z'"),
		event("involvedObject: {uid: a}, type: Warning, reason: FailedCreatePodSandBox, message: no IP, " +
			"lastTimestamp: '2027-01-04T10:01:00Z'"),
		event("involvedObject: {uid: a}, type: Normal, reason: Pulled, lastTimestamp: '2027-01-04T10:02:00Z'"),
		event("involvedObject: {uid: b}, type: Warning, reason: Other, lastTimestamp: '2027-01-04T10:03:00Z'"),
	}
	warned := State{Complaint: "FailedCreatePodSandBox: no IP"}
	for _, c := range []struct {
		policy, status string
		want           State
	}{
		{"Always", "phase: Running, podIP: 192.0.2.1, " + ready, State{Passed: true}},
		{"Always", "phase: Running, " + ready, warned},
		{"Always", "phase: Running, podIP: 192.0.2.1", warned},
		{"Always", "phase: Pending, containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]", warned},
		{
			"Always", "containerStatuses: [{state: {waiting: {reason: ErrImagePull, message: denied}}}]",
			State{Complaint: "ErrImagePull: denied"},
		},
		{"Always", "phase: Failed, reason: OutOfpods, message: full", State{Ended: true, Complaint: "OutOfpods: full"}},
		{"Never", "phase: Running, podIP: 192.0.2.1, " + ready, warned},
		{"Never", "phase: Succeeded", State{Passed: true}},
		{
			"Never", "phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 6, message: no such host}}}]",
			State{Ended: true, Complaint: "container c exited with code 6: no such host"},
		},
		{
			"OnFailure",
			"initContainerStatuses: [{name: i, state: {waiting: {message: wait}}, lastState: {terminated: {exitCode: 1}}}]",
			State{Complaint: "container i exited with code 1"},
		},
	} {
		pod := parse[corev1.Pod](t, "metadata: {uid: a}, spec: {restartPolicy: "+c.policy+"}, status: {"+c.status+"}")
		if got := Evaluate(pod, events); got != c.want {
			t.Errorf("%s, %s: got %+v, want %+v", c.policy, c.status, got, c.want)
		}
	}
}

func TestAwaitedDaemonSets(t *testing.T) {
	const (
		hostProcess = "securityContext: {windowsOptions: {hostProcess: true}}"
		everywhere  = hostProcess + ", tolerations: [{key: os, operator: Exists}]"
		stale       = "pod net/cni-1 has not started since the host booted"
		thisBoot    = ready + ", containerStatuses: [{state: {running: {startedAt: '2027-01-04T10:00:30Z'}}}]"
		lastBoot    = ready + ", containerStatuses: [{state: {running: {startedAt: '2027-01-04T09:59:00Z'}}}]"
	)
	node := parse[corev1.Node](t, `metadata: {name: win, labels: {zone: a}},
 spec: {taints: [{key: os, value: Windows, effect: NoSchedule}, {key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}`)
	boot := time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		spec, podStatus string
		kubeletStarted  time.Duration
		want            string
	}{
		"Ready since the boot":            {spec: everywhere, podStatus: thisBoot},
		"and the kubelet has restarted":   {spec: everywhere, podStatus: thisBoot, kubeletStarted: time.Hour},
		"Ready from the last boot":        {spec: everywhere, podStatus: lastBoot, want: stale},
		"the clock has been set forward":  {spec: everywhere, podStatus: lastBoot, kubeletStarted: -2 * time.Minute},
		"not Ready":                       {spec: everywhere, podStatus: "message: why", want: "pod net/cni-1 is not Ready: why"},
		"no pod yet":                      {spec: everywhere, want: "DaemonSet net/cni has no pod on the node"},
		"for other nodes":                 {spec: everywhere + ", nodeSelector: {zone: b}"},
		"kept away by a taint":            {spec: hostProcess},
		"not HostProcess":                 {spec: "tolerations: [{operator: Exists}]"},
		"not HostProcess, nor even Ready": {spec: "tolerations: [{operator: Exists}]", podStatus: "phase: Pending"},
	} {
		set := parse[appsv1.DaemonSet](t, "metadata: {namespace: net, name: cni, uid: set}, spec: {template: {spec: {"+c.spec+"}}}")
		var pods []*corev1.Pod
		if c.podStatus != "" {
			metadata := "metadata: {namespace: net, name: cni-1, ownerReferences: [{kind: DaemonSet, uid: set, controller: true}]}"
			pods = append(pods, parse[corev1.Pod](t, metadata+", spec: {"+c.spec+"}, status: {"+c.podStatus+"}"))
		}
		facts := &v1alpha1.Facts{BootedAt: new(metav1.NewTime(boot)), KubeletStarted: new(metav1.NewMicroTime(boot.Add(c.kubeletStarted)))}
		if got := strings.Join(AwaitedDaemonSets(node, facts, []*appsv1.DaemonSet{set}, pods), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

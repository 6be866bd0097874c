package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/kubelet"
	"github.com/casement-project/casement/lab/labtest"
)

// The harness fails any test in which a service crashes.
func TestDeletingTheConfigMapRemovesTheLastNodeGracefully(t *testing.T) {
	const grace = 25
	e := labtest.Exclusive(t)
	h := e.NewHost(lab.HostOptions{})
	before := e.Files(h)
	e.List(h)
	e.WaitReady(h)
	workload := e.Deploy(1, func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(grace))
		d.Spec.Template.Annotations = map[string]string{kubelet.ShutdownAnnotation: "2s"}
	})
	pod := e.Pods(workload)[0]
	changes, err := e.Cluster.Client.CoreV1().Pods(pod.Namespace).Watch(e.Ctx, metav1.SingleObject(pod.ObjectMeta))
	e.Must(err)
	defer changes.Stop()

	e.Must(e.Client.Delete(e.Ctx, lab.Instances()))
	e.WaitGone(h)

	var granted int64
	for change := range changes.ResultChan() {
		pod = *change.Object.(*corev1.Pod)
		if pod.DeletionGracePeriodSeconds != nil {
			granted = max(granted, *pod.DeletionGracePeriodSeconds)
		}
		if change.Type == watch.Deleted {
			break
		}
	}
	evicted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
	if !evicted || granted != grace || pod.Status.Phase != corev1.PodSucceeded {
		t.Errorf("the pod ended as %s, evicted=%t, with %d s of grace; want Succeeded, evicted, %d s", pod.Status.Phase, evicted, granted, grace)
	}
	if pods := e.Pods(workload); len(pods) != 1 || pods[0].Spec.NodeName != "" {
		t.Errorf("want one replacement pod with nowhere to go, got %v", pods)
	}
	checkCleaned(e, h, before)
}

// checkCleaned fails the test unless a host is as it was before it joined, apart from logs and images.
func checkCleaned(e *labtest.Env, h *lab.Host, before map[string]string) {
	e.T.Helper()
	before, after := maps.Clone(before), e.Files(h)
	for _, tree := range []map[string]string{before, after} {
		maps.DeleteFunc(tree, func(path, _ string) bool {
			return winpath.Within(path, `C:\var\log`) || strings.EqualFold(path, `C:\var`) || winpath.Within(path, `C:\ProgramData\containerd`)
		})
	}
	if diff := cmp.Diff(before, after); diff != "" {
		e.T.Errorf("the files of %s differ (-before +after):\n%s", h.Name, diff)
	}
	services, err := h.Sim.Host().Services.Names()
	e.Must(err)
	processes, err := h.Sim.Host().Processes.List()
	e.Must(err)
	if rules := h.Sim.List(simhost.FirewallRules); len(services)+len(processes)+len(rules) > 0 {
		e.T.Errorf("%s still has services %v, processes %v and firewall rules %v", h.Name, services, processes, rules)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/podcheck"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

const sandboxFailure = "FailedCreatePodSandBox: Failed to create pod sandbox: failed to create containerd task"

func testPodsOn(e *labtest.Env, h *lab.Host) []corev1.Pod {
	e.T.Helper()
	var pods corev1.PodList
	e.Must(e.Client.List(e.Ctx, &pods, client.InNamespace(v1alpha1.ChecksNamespace), client.MatchingFields{"spec.nodeName": h.Name}))
	return pods.Items
}

func waitTestPods(e *labtest.Env, h *lab.Host, count int) {
	e.T.Helper()
	e.Eventually(fmt.Sprint(count, " test pods"), func() error {
		if pods := testPodsOn(e, h); len(pods) != count {
			return fmt.Errorf("node %s has %d", h.Name, len(pods))
		}
		return nil
	})
}

func setTestPodTimeout(e *labtest.Env, timeout v1alpha1.Duration) {
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.TestPod.Timeout = &timeout })
}

func TestANodeServesOnlyOnceItHasRunAPod(t *testing.T) {
	e := labtest.Shared(t)
	setTestPodTimeout(e, "2s")
	h := e.NewHosts(1)[0]
	e.Must(h.Fault(e.Ctx, "pods-fail", true))
	e.List(h)
	e.WaitFor(h, "the kubelet's words", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Reason == reason.TestPodFailed && strings.Contains(r.Status.Message, sandboxFailure)
	})
	if lab.Serving(e.Node(h)) {
		t.Fatal("a node where no pod starts takes workloads")
	}
	e.Must(h.Fault(e.Ctx, "pods-fail", false))
	e.WaitReady(h)
	waitTestPods(e, h, 0)

	good := e.WindowsHost(h).Status.Revision
	e.Must(h.Fault(e.Ctx, "pods-fail", true))
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload.PauseImage = "registry.test/next:1" })
	e.WaitFor(h, "the rollback's test pod", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Phase == v1alpha1.PhaseRollingBack && r.Status.Task.TestPod != nil
	})
	e.Eventually("a pod with the good revision's image", func() error {
		if pods := testPodsOn(e, h); len(pods) != 1 || pods[0].Spec.Containers[0].Image != e.WindowsHost(h).Status.PauseImage {
			return fmt.Errorf("the pods are %v", pods)
		}
		return nil
	})
	e.Must(h.Fault(e.Ctx, "pods-fail", false))
	e.WaitReady(h)
	if s := e.WindowsHost(h).Status; s.Reason != reason.RolledBack || s.Facts.Revision != good {
		t.Errorf("the host runs %s and says %s", s.Facts.Revision, s.Message)
	}
	waitTestPods(e, h, 0)
}

func TestAJoinWaitsForItsHostProcessDaemonSetsBeforeItsTestPod(t *testing.T) {
	e := labtest.Shared(t)
	labels := map[string]string{"app": e.Pool}
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: e.Pool}}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	set.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		SchedulerName:   "absent",
		NodeSelector:    map[string]string{v1alpha1.NodeLabelPool: e.Pool},
		Tolerations:     []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		HostNetwork:     true,
		SecurityContext: &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}},
		Containers:      []corev1.Container{{Name: "agent", Image: "registry.test/agent"}},
	}}
	e.Must(e.Client.Create(e.Ctx, set))
	defer func() { e.Must(e.Client.Delete(e.Ctx, set)) }()
	h := e.NewHosts(1)[0]
	e.List(h)
	waiting := e.WaitReason(h, reason.AwaitingPods).Status
	if !strings.Contains(waiting.Message, "DaemonSet default/"+set.Name) || waiting.Task.TestPod != nil || lab.Serving(e.Node(h)) {
		t.Fatalf("the host says %q, and has the test pod %v", waiting.Message, waiting.Task.TestPod)
	}

	before := set.DeepCopy()
	set.Spec.Template.Spec.SchedulerName = corev1.DefaultSchedulerName
	e.Must(e.Client.Patch(e.Ctx, set, client.MergeFrom(before)))
	e.WaitReady(h)
	if facts := e.WindowsHost(h).Status.Facts; facts.BootedAt == nil || facts.BootedAt.After(facts.KubeletStarted.Time) {
		t.Errorf("the host booted at %v, and its kubelet started at %v", facts.BootedAt, facts.KubeletStarted)
	}
}

func TestTestPodsThatNoStatusNamesAreDeleted(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	for _, purpose := range []string{v1alpha1.TestPodForTask, v1alpha1.TestPodForVerify} {
		spec := corev1.PodSpec{ActiveDeadlineSeconds: new(int64(2)), Containers: []corev1.Container{{Name: "pause"}}}
		request := podcheck.Request{Name: e.Pool + "-" + purpose, Purpose: purpose, Host: e.WindowsHost(h), Image: "registry.test/pause"}
		e.Must(e.Client.Create(e.Ctx, podcheck.New(nil, spec, request)))
	}
	waitTestPods(e, h, 0)
}

func TestAPoolWaitsUndrainedWhileAPolicyRefusesItsTestPod(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	allow := refuseTestPods(e, h)
	history := watchNodes(e, h)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		template := `{"metadata": {"labels": {"refuse": "` + e.Pool + `"}}, "spec": {"containers": [{"name": "pause"}]}}`
		pool.TestPod.Template = &runtime.RawExtension{Raw: []byte(template)}
	})
	e.WaitPool("the template", func(*v1alpha1.WindowsPool) bool { return true })
	e.Must(e.Ask(e.Ctx, e.WindowsHost(h), v1alpha1.ActionReboot, "true"))
	fresh := e.NewHosts(1)[0]
	e.List(fresh)
	e.WaitReason(h, reason.TestPodRefused)
	e.WaitReason(fresh, reason.TestPodRefused)
	e.WaitPool("the refusal", func(p *v1alpha1.WindowsPool) bool {
		return p.Status.Reason == reason.TestPodRefused && strings.Contains(p.Status.Message, "not on my cluster")
	})
	history.check(0, h)
	if staged, err := fresh.Find(`\kubelet.exe`); err != nil || len(staged) > 0 {
		t.Errorf("the new host has %v (%v)", staged, err)
	}

	allow()
	e.WaitFor(h, "the next boot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Facts.BootID == "2" })
	e.WaitReady(h, fresh)
}

// refuseTestPods has the API server refuse pods whose label "refuse" is the test's pool.
func refuseTestPods(e *labtest.Env, h *lab.Host) (allow func()) {
	name := metav1.ObjectMeta{Name: e.Pool}
	pods := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}
	labels := map[string]string{"refuse": e.Pool}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: labels},
			ResourceRules:  []admissionv1.NamedRuleWithOperations{{RuleWithOperations: pods}},
		},
		Validations: []admissionv1.Validation{{Expression: "false", Message: "not on my cluster"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	e.Must(e.Client.Create(e.Ctx, policy))
	e.Must(e.Client.Create(e.Ctx, binding))
	e.Eventually("the policy", func() error {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "pause"}}}
		pod := podcheck.New(labels, spec, podcheck.Request{Name: e.Pool, Host: e.WindowsHost(h), Image: "registry.test/pause"})
		if err := e.Client.Create(e.Ctx, pod, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "not on my cluster") {
			return fmt.Errorf("a dry run gives %w", err)
		}
		return nil
	})
	return func() { e.Must(e.Client.Delete(e.Ctx, binding)) }
}

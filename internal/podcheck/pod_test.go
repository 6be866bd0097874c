package podcheck

import (
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
)

var request = Request{
	Name: "test", Purpose: v1alpha1.TestPodForTask, Image: "pause.test/pause:1",
	Host: &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{NodeName: "win"}},
}

func settings(t *testing.T, template string) v1alpha1.TestPod {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(template))
	if err != nil {
		t.Fatal(err)
	}
	return v1alpha1.TestPod{Template: &runtime.RawExtension{Raw: raw}}
}

// The rules are those of Kubernetes 1.37's pkg/kubelet: lifecycle/predicate.go, kuberuntime/security_context_windows.go
// and generatePodSandboxWindowsConfig.
func TestTheWindowsKubeletAdmitsTheDefaultPod(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win", Labels: map[string]string{corev1.LabelOSStable: "windows"}}}
	taints := []corev1.Taint{
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
		{Key: v1alpha1.NodeTaintJoining, Effect: corev1.TaintEffectNoSchedule},
		{Key: "team", Value: "web", Effect: corev1.TaintEffectNoExecute},
	}
	pod, err := ForPool(v1alpha1.TestPod{}, request)
	if err != nil {
		t.Fatal(err)
	}
	spec, container, security := pod.Spec, pod.Spec.Containers[0], pod.Spec.SecurityContext
	selects, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	_, repelled := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, spec.Tolerations, nil, false)
	user := *security.WindowsOptions.RunAsUserName
	for rule, holds := range map[string]bool{
		"it is bound to the node":              spec.NodeName == node.Name && selects,
		"it tolerates the node's taints":       !repelled,
		"its OS is the kubelet's":              spec.OS.Name == "windows" && pod.Labels[corev1.LabelOSStable] == "",
		"it has no supplemental groups policy": security.SupplementalGroupsPolicy == nil,
		"it fits a node with no room":          len(container.Resources.Requests) == 0 && len(container.Ports) == 0,
		"it is not root, whatever its image":   *security.RunAsNonRoot && user != "" && !strings.EqualFold(user, "ContainerAdministrator"),
		"its sandbox is on the pod network":    security.WindowsOptions.HostProcess == nil && !spec.HostNetwork,
		"it needs no new download":             container.Image == request.Image && container.ImagePullPolicy == corev1.PullIfNotPresent,
		"it has no token":                      !*spec.AutomountServiceAccountToken,
	} {
		if !holds {
			t.Errorf("not so: %s", rule)
		}
	}
}

func TestATemplateKeepsItsOwnAndCannotUndoCasements(t *testing.T) {
	pod, err := ForPool(settings(t, `
metadata: {labels: {team: web, casement.dev/test-pod: verify}}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 600
  nodeSelector: {kubernetes.io/os: windows}
  volumes: [{name: scratch, emptyDir: {}}]
  containers: [{name: own, image: own.test/curl}, {name: pause}]`), request)
	if err != nil {
		t.Fatal(err)
	}
	s := pod.Spec
	if pod.Labels["team"] != "web" || s.RestartPolicy != "Never" || s.Containers[0].Image != "own.test/curl" {
		t.Errorf("the template's own is lost: %v", pod)
	}
	if pod.Labels[v1alpha1.LabelTestPod] != "task" || *s.TerminationGracePeriodSeconds != 0 || s.Containers[1].Image != request.Image {
		t.Errorf("Casement's part is missing: %v", pod)
	}
}

func TestATemplateGivesItsEditorNothing(t *testing.T) {
	inPod := func(field string) string { return "spec: {containers: [{name: c}], " + field + "}" }
	inContainer := func(field string) string { return inPod("initContainers: [{name: i, " + field + "}]") }
	for template, want := range map[string]string{
		"spec: {}":                                                                       "no spec.containers",
		"metadata: {annotations: {a: b}}":                                                `unknown field "metadata.annotations"`,
		inPod("hostnetwork: true"):                                                       `unknown field "spec.hostnetwork"`,
		inPod("hostNetwork: true"):                                                       "hostNetwork",
		inPod("hostPID: true, hostIPC: true"):                                            "hostPID, hostIPC",
		inPod("serviceAccountName: admin"):                                               "serviceAccountName",
		inPod("serviceAccount: admin"):                                                   "serviceAccountName",
		inPod("automountServiceAccountToken: true"):                                      "automountServiceAccountToken",
		inPod("imagePullSecrets: [{name: s}]"):                                           "imagePullSecrets",
		inPod("priorityClassName: system-node-critical"):                                 "priorityClassName",
		inPod("resourceClaims: [{name: gpu}]"):                                           "resourceClaims",
		inPod("nodeName: linux, affinity: {}"):                                           "nodeName, affinity",
		inPod("os: {name: linux}"):                                                       "an os other",
		inPod("nodeSelector: {zone: a}"):                                                 "nodeSelector",
		inPod("volumes: [{name: v, secret: {secretName: s}}]"):                           "volumes",
		inPod("volumes: [{name: v, hostPath: {path: /}}]"):                               "volumes",
		inPod("volumes: [{name: v, projected: {sources: [{serviceAccountToken: {}}]}}]"): "volumes",
		inPod("securityContext: {windowsOptions: {hostProcess: true}}"):                  "hostProcess",
		inPod("securityContext: {runAsNonRoot: false}"):                                  "runAsNonRoot",

		inContainer("env: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}]"):             "secretKeyRef",
		inContainer("envFrom: [{secretRef: {name: s}}]"):                                          "secretRef",
		inContainer("ports: [{containerPort: 80, hostPort: 80}]"):                                 "hostPort",
		inContainer("securityContext: {privileged: true}"):                                        "privileged",
		inContainer("securityContext: {windowsOptions: {gmsaCredentialSpecName: g}}"):             "gMSA",
		inContainer("securityContext: {windowsOptions: {runAsUserName: containeradministrator}}"): "ContainerAdministrator",
		inContainer("readinessProbe: {httpGet: {host: other.test, port: 80}}"):                    "with a host",
		inContainer("lifecycle: {postStart: {httpGet: {host: other.test, port: 80}}}"):            "with a host",
	} {
		if pod, err := ForPool(settings(t, template), request); pod != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", template, err, want)
		}
	}
}

// Package podcheck builds test pods, and evaluates them and a node's HostProcess DaemonSet pods. It does no I/O.
package podcheck

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// NamePrefix begins the name of every test pod.
const NamePrefix = "casement-test-"

// Request says which pod to make.
type Request struct {
	Name string
	// Purpose is the value of v1alpha1.LabelTestPod.
	Purpose string
	Host    *v1alpha1.WindowsHost
	// Image is for containers that name none.
	Image string
}

// ForPool returns the pod that a pool's settings ask for.
func ForPool(settings v1alpha1.TestPod, r Request) (*corev1.Pod, error) {
	t, err := readTemplate(settings)
	if err != nil {
		return nil, err
	}
	return New(t.Metadata.Labels, t.Spec, r), nil
}

// New binds a pod to a host's node, and fills in what the restricted Pod Security level asks of a Windows pod.
func New(labels map[string]string, spec corev1.PodSpec, r Request) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	pod.Namespace = v1alpha1.ChecksNamespace
	pod.Name = r.Name
	for key, value := range labels {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelTestPod, r.Purpose)
	// A drain refuses to evict a pod that has no controller.
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "WindowsHost", Name: r.Host.Name, UID: r.Host.UID, Controller: new(true),
	}}

	s := &pod.Spec
	s.NodeName = r.Host.Status.NodeName
	s.NodeSelector = map[string]string{corev1.LabelOSStable: string(corev1.Windows)}
	s.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	// With this, neither Pod Security nor OpenShift's SCCs ask for Linux settings.
	s.OS = &corev1.PodOS{Name: corev1.Windows}
	s.AutomountServiceAccountToken = new(false)
	s.EnableServiceLinks = new(false)
	// So that deleting the pod does not wait for a kubelet that may be dead.
	s.TerminationGracePeriodSeconds = new(int64(0))
	s.RestartPolicy = cmp.Or(s.RestartPolicy, corev1.RestartPolicyAlways)
	runAsContainerUser(s)
	for _, containers := range [][]corev1.Container{s.InitContainers, s.Containers} {
		for i := range containers {
			fillContainer(&containers[i], r.Image)
		}
	}
	return pod
}

// runAsContainerUser names a user, since under runAsNonRoot the kubelet refuses an image whose own is ContainerAdministrator.
func runAsContainerUser(s *corev1.PodSpec) {
	s.SecurityContext = cmp.Or(s.SecurityContext, &corev1.PodSecurityContext{})
	security := s.SecurityContext
	security.RunAsNonRoot = new(true)
	security.WindowsOptions = cmp.Or(security.WindowsOptions, &corev1.WindowsSecurityContextOptions{})
	security.WindowsOptions.RunAsUserName = cmp.Or(security.WindowsOptions.RunAsUserName, new("ContainerUser"))
}

func fillContainer(c *corev1.Container, image string) {
	if c.Image == "" {
		c.Image = image
		c.ImagePullPolicy = cmp.Or(c.ImagePullPolicy, corev1.PullIfNotPresent)
	}
	c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
}

package podcheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	kjson "sigs.k8s.io/json"

	"github.com/casement-project/casement/api/v1alpha1"
)

// template has no annotations, since network plugins grant addresses and interfaces by them.
type template struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec corev1.PodSpec `json:"spec"`
}

// Validate reports what is wrong with a pool's template. The rest of a pod's rules are left to the API server.
func Validate(settings v1alpha1.TestPod) error {
	_, err := readTemplate(settings)
	return err
}

func readTemplate(settings v1alpha1.TestPod) (template, error) {
	var t template
	if settings.Template == nil {
		t.Spec.Containers = []corev1.Container{{Name: "pause"}}
		return t, nil
	}
	unknown, err := kjson.UnmarshalStrict(settings.Template.Raw, &t)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return t, fmt.Errorf("spec.testPod.template: %w", err)
	}
	if len(t.Spec.Containers) == 0 {
		return t, errors.New("spec.testPod.template has no spec.containers")
	}
	var found forbidden
	found.inPod(&t.Spec)
	if len(found) > 0 {
		return t, fmt.Errorf("spec.testPod.template may not have %s", strings.Join(found, ", "))
	}
	return t, nil
}

// forbidden lists what would give a pool's editor a credential or the host, or keep the kubelet from running the pod.
type forbidden []string

func (f *forbidden) add(what string, present bool) {
	if present && !slices.Contains(*f, what) {
		*f = append(*f, what)
	}
}

func (f *forbidden) inPod(s *corev1.PodSpec) {
	f.add("serviceAccountName", s.ServiceAccountName != "" || s.DeprecatedServiceAccount != "")
	f.add("automountServiceAccountToken", ptr.Deref(s.AutomountServiceAccountToken, false))
	f.add("imagePullSecrets", len(s.ImagePullSecrets) > 0)
	f.add("hostNetwork", s.HostNetwork)
	f.add("hostPID", s.HostPID)
	f.add("hostIPC", s.HostIPC)
	f.add("resourceClaims", len(s.ResourceClaims) > 0)
	f.add("priorityClassName", s.PriorityClassName != "") // The kubelet evicts others to admit a critical pod.
	f.add("nodeName", s.NodeName != "")
	f.add("affinity", s.Affinity != nil)
	f.add("an os other than windows", s.OS != nil && s.OS.Name != corev1.Windows)
	for key, value := range s.NodeSelector {
		f.add("a nodeSelector other than kubernetes.io/os: windows", key != corev1.LabelOSStable || value != string(corev1.Windows))
	}
	for _, v := range s.Volumes {
		other := v.VolumeSource
		other.EmptyDir = nil
		other.ConfigMap = nil
		other.DownwardAPI = nil
		f.add("volumes other than emptyDir, configMap and downwardAPI", other != corev1.VolumeSource{})
	}
	if security := s.SecurityContext; security != nil {
		f.inSecurityContext(security.RunAsNonRoot, security.WindowsOptions)
	}
	for _, c := range slices.Concat(s.InitContainers, s.Containers) {
		f.inContainer(&c)
		f.inHandlers(&c)
	}
}

func (f *forbidden) inContainer(c *corev1.Container) {
	for _, env := range c.Env {
		f.add("secretKeyRef", env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil)
	}
	for _, from := range c.EnvFrom {
		f.add("secretRef", from.SecretRef != nil)
	}
	for _, port := range c.Ports {
		f.add("hostPort", port.HostPort != 0)
	}
	if security := c.SecurityContext; security != nil {
		f.add("privileged", ptr.Deref(security.Privileged, false))
		f.inSecurityContext(security.RunAsNonRoot, security.WindowsOptions)
	}
}

// inHandlers looks at what the kubelet dials itself, from the host's network.
func (f *forbidden) inHandlers(c *corev1.Container) {
	check := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		f.add("a probe or hook with a host", get != nil && get.Host != "" || socket != nil && socket.Host != "")
	}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil {
			check(probe.HTTPGet, probe.TCPSocket)
		}
	}
	hooks := ptr.Deref(c.Lifecycle, corev1.Lifecycle{})
	for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
		if hook != nil {
			check(hook.HTTPGet, hook.TCPSocket)
		}
	}
}

func (f *forbidden) inSecurityContext(nonRoot *bool, windows *corev1.WindowsSecurityContextOptions) {
	f.add("runAsNonRoot: false", !ptr.Deref(nonRoot, true))
	if windows != nil {
		f.add("hostProcess", ptr.Deref(windows.HostProcess, false))
		f.add("a gMSA", windows.GMSACredentialSpec != nil || windows.GMSACredentialSpecName != nil)
		f.add("the user ContainerAdministrator", strings.EqualFold(ptr.Deref(windows.RunAsUserName, ""), "ContainerAdministrator"))
	}
}

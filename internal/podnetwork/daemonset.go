package podnetwork

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// Program is a word by which a DaemonSet's name or images show what it runs.
type Program string

// The binaries that the rules tell apart.
const (
	KubeProxy  Program = "kube-proxy"
	CalicoNode Program = "calico"
	Antrea     Program = "antrea"
)

var plugins = []Program{CalicoNode, Antrea, "flannel", "cni", "ovn"}

// DaemonSet is a HostProcess DaemonSet that does a network's job.
type DaemonSet struct {
	// Name is NAMESPACE/NAME.
	Name    string
	Program Program
	// Pool is set if the DaemonSet's nodeSelector names one.
	Pool string
	// Untolerated is a taint of joining nodes that keeps its pods away.
	Untolerated string
	// CalicoBackend is the value of CALICO_NETWORKING_BACKEND.
	CalicoBackend string
	// LoopbackServer is set if it mounts kubeadm's ConfigMap kube-proxy, and that names the API server by a loopback address.
	LoopbackServer string
}

// WindowsDaemonSets picks those that do a network's job on Windows nodes.
func WindowsDaemonSets(sets []appsv1.DaemonSet) []DaemonSet {
	var found []DaemonSet
	for i := range sets {
		set, pod := &sets[i], &sets[i].Spec.Template.Spec
		if !IsHostProcess(pod) {
			continue
		}
		for _, binary := range binariesOf(set) {
			found = append(found, DaemonSet{
				Name:          set.Namespace + "/" + set.Name,
				Program:       binary,
				Pool:          pod.NodeSelector[v1alpha1.NodeLabelPool],
				Untolerated:   untolerated(pod),
				CalicoBackend: envValue(pod, "CALICO_NETWORKING_BACKEND"),
			})
		}
	}
	return found
}

func binariesOf(set *appsv1.DaemonSet) []Program {
	// Images of kube-proxy are often tagged with the plugin that they are built for.
	if strings.Contains(set.Name, string(KubeProxy)) {
		return []Program{KubeProxy}
	}
	var binaries []Program
	words := set.Name
	for _, container := range set.Spec.Template.Spec.Containers {
		if strings.Contains(container.Name+" "+container.Image, string(KubeProxy)) {
			binaries = []Program{KubeProxy}
		} else {
			words += " " + container.Image
		}
	}
	if i := slices.IndexFunc(plugins, func(p Program) bool { return strings.Contains(words, string(p)) }); i >= 0 {
		binaries = append(binaries, plugins[i])
	}
	return binaries
}

// IsHostProcess reports whether a pod runs on a Windows host itself.
func IsHostProcess(pod *corev1.PodSpec) bool {
	set := func(o *corev1.WindowsSecurityContextOptions) bool {
		return o != nil && o.HostProcess != nil && *o.HostProcess
	}
	return pod.SecurityContext != nil && set(pod.SecurityContext.WindowsOptions) ||
		slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
			return c.SecurityContext != nil && set(c.SecurityContext.WindowsOptions)
		})
}

func untolerated(pod *corev1.PodSpec) string {
	for _, taint := range []string{v1alpha1.NodeTaintJoining, corev1.TaintNodeNotReady} {
		if !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == taint) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
		}) {
			return taint
		}
	}
	return ""
}

func envValue(pod *corev1.PodSpec, name string) string {
	for _, container := range pod.Containers {
		for _, env := range container.Env {
			if env.Name == name {
				return env.Value
			}
		}
	}
	return ""
}

package objects

import (
	"context"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/podnetwork"
)

// kubeProxyCluster has SIG Windows' kube-proxy, which mounts a ConfigMap that names this server.
type kubeProxyCluster struct{ configMap, server string }

func (c kubeProxyCluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if configMap, is := into.(*corev1.ConfigMap); is && key.String() == "kube-system/kube-proxy" {
		configMap.Data = map[string]string{
			"kubeconfig.conf": "apiVersion: v1\nkind: Config\nclusters:\n- name: default\n  cluster:\n    server: " + c.server,
		}
	}
	return nil
}

func (c kubeProxyCluster) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	var set appsv1.DaemonSet
	set.Namespace, set.Name = "kube-system", "kube-proxy-windows"
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: c.configMap}}
	set.Spec.Template.Spec = corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}},
		Tolerations:     []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Volumes:         []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: source}}},
	}
	if sets, is := into.(*appsv1.DaemonSetList); is {
		sets.Items = []appsv1.DaemonSet{set}
	}
	return nil
}

func TestAKubeProxyThatIsSentToLoopbackFailsTheCheck(t *testing.T) {
	for cluster, fails := range map[kubeProxyCluster]bool{
		{"kube-proxy", "https://127.0.0.1:6443"}:         true,
		{"kube-proxy", "https://localhost:6443"}:         true,
		{"kube-proxy", "https://api.test:6443"}:          false,
		{"kube-proxy-windows", "https://127.0.0.1:6443"}: false,
	} {
		state, err := Read(t.Context(), cluster, "https://api.test:6443")
		if err != nil {
			t.Fatal(err)
		}
		found := state.Check("", v1alpha1.NetworkExternal).Only(podnetwork.Manual).String()
		if strings.Contains(found, "looks for the API server") != fails {
			t.Errorf("%+v: got %q", cluster, found)
		}
	}
}

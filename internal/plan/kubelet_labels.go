package plan

import (
	corev1 "k8s.io/api/core/v1"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

// KubeletOwnsLabel reports whether the kubelet sets a label on every Windows node.
// It leaves zones, regions and instance types to a cloud provider, so without one people set those themselves.
func KubeletOwnsLabel(key string) bool {
	switch key {
	case corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelHostname, corev1.LabelWindowsBuild,
		kubeletapis.LabelOS, kubeletapis.LabelArch:
		return true
	}
	return false
}

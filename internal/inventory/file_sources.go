package inventory

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// KeepWhatPoolsName drops the ConfigMaps from which none of the pools has a file, and no longer counts the others as skipped.
// It is for when every file has been read, since a pool and its ConfigMap may be in different ones.
func (m *Manifests) KeepWhatPoolsName() {
	var named []string
	for _, pool := range m.Pools {
		named = append(named, pool.Spec.ConfigMapNames()...)
	}
	m.ConfigMaps = slices.DeleteFunc(m.ConfigMaps, func(cm *corev1.ConfigMap) bool { return !slices.Contains(named, cm.Name) })
	for _, cm := range m.ConfigMaps {
		m.Skipped = slices.DeleteFunc(m.Skipped, func(object string) bool { return strings.HasSuffix(object, ": ConfigMap "+cm.Name) })
	}
}

package inventory

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
)

// misnamedListError is for a ConfigMap that seems to list hosts.
type misnamedListError struct{ name string }

func (misnamedListError) Error() string {
	return "it lists hosts, but Casement reads only the ConfigMap named " + v1alpha1.InstancesConfigMap
}

// KeepWhatPoolsName drops the ConfigMaps from which none of the pools has a file, and no longer counts the others as skipped
// or as misnamed lists of hosts. It is for when every file has been read, since a pool and its ConfigMap may be in different ones.
func (m *Manifests) KeepWhatPoolsName() {
	var named []string
	for _, pool := range m.Pools {
		named = append(named, pool.Spec.ConfigMapNames()...)
	}
	m.ConfigMaps = slices.DeleteFunc(m.ConfigMaps, func(cm *corev1.ConfigMap) bool { return !slices.Contains(named, cm.Name) })
	m.Faults = slices.DeleteFunc(m.Faults, func(fault error) bool {
		list, ok := errors.AsType[misnamedListError](fault)
		return ok && slices.Contains(named, list.name)
	})
	for _, cm := range m.ConfigMaps {
		m.Skipped = slices.DeleteFunc(m.Skipped, func(object string) bool { return strings.HasSuffix(object, ": ConfigMap "+cm.Name) })
	}
}

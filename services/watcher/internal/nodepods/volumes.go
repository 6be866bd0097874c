package nodepods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// Volumes tells what is attached to a node.
type Volumes struct {
	Attachments cache.Reader[*storagev1.VolumeAttachment]
	Persistent  cache.Reader[*corev1.PersistentVolume]
}

// ToDetach names, sorted, the node's volumes that a drain should free. evictable is what Evictable says of pods.
func (v Volumes) ToDetach(node string, pods []*corev1.Pod, evictable []string) []string {
	kept := keptClaims(pods, evictable)
	var names []string
	for _, attachment := range v.Attachments.All() {
		if attachment.Spec.NodeName != node {
			continue
		}
		name := attachment.Spec.Source.PersistentVolumeName
		if name == nil {
			names = append(names, attachment.Name) // An inline volume has no other name.
		} else if !kept[claimOf(v.Persistent.Get(*name))] {
			names = append(names, *name)
		}
	}
	slices.Sort(names)
	return names
}

// keptClaims are those of the pods that a drain leaves running, such as a DaemonSet's. Their volumes will not be detached.
func keptClaims(pods []*corev1.Pod, evictable []string) map[string]bool {
	kept := map[string]bool{}
	for _, pod := range pods {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if ended || slices.Contains(evictable, pod.Namespace+"/"+pod.Name) {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			switch {
			case volume.PersistentVolumeClaim != nil:
				kept[pod.Namespace+"/"+volume.PersistentVolumeClaim.ClaimName] = true
			case volume.Ephemeral != nil:
				kept[pod.Namespace+"/"+pod.Name+"-"+volume.Name] = true
			}
		}
	}
	return kept
}

func claimOf(volume *corev1.PersistentVolume) string {
	if volume == nil || volume.Spec.ClaimRef == nil {
		return ""
	}
	return volume.Spec.ClaimRef.Namespace + "/" + volume.Spec.ClaimRef.Name
}

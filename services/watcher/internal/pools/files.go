package pools

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// fileSources reads the files that are from Secrets and ConfigMaps, byte for byte. An empty one is a file too.
func (r *secretReader) fileSources(files []v1alpha1.HostFile) plan.FileSources {
	sources := plan.FileSources{}
	for _, f := range files {
		switch {
		case f.SecretKeyRef != nil:
			sources[f.Path] = r.secretFile(*f.SecretKeyRef)
		case f.ConfigMapKeyRef != nil:
			sources[f.Path] = plan.FileSource{Content: r.configMapFile(*f.ConfigMapKeyRef)}
		}
	}
	return sources
}

func (r *secretReader) secretFile(from v1alpha1.FileSource) plan.FileSource {
	s := r.usable(from.Name)
	if s == nil {
		return plan.FileSource{}
	}
	content, found := s.Data[from.Key]
	if !found {
		r.failf("the Secret %s has no key %s", from.Name, from.Key)
	}
	return plan.FileSource{Content: content, Salt: string(s.UID)}
}

func (r *secretReader) configMapFile(from v1alpha1.FileSource) []byte {
	cm := r.ConfigMaps[from.Name]
	if cm == nil {
		r.failf("there is no ConfigMap %s in Casement's namespace", from.Name)
		return nil
	}
	if text, found := cm.Data[from.Key]; found {
		return []byte(text)
	}
	content, found := cm.BinaryData[from.Key]
	if !found {
		r.failf("the ConfigMap %s has no key %s", from.Name, from.Key)
	}
	return content
}

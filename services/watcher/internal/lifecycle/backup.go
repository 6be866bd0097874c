package lifecycle

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// hostSettings is what people set on a WindowsHost, and would lose when a restore makes it again from its entry.
type hostSettings struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
	Maintenance string            `json:"maintenance,omitempty"`
}

// saveSettings keeps a copy on the Node. A kubelet can edit annotations, so the copy's digest goes in a label that it cannot.
func (m *machine) saveSettings(n *corev1.Node) {
	settings := hostSettings{Labels: m.host.Spec.Labels, Taints: m.host.Spec.Taints}
	if value, asked := m.host.Asked(v1alpha1.ActionMaintenance); asked {
		settings.Maintenance = cmp.Or(value, "true")
		if m.at(v1alpha1.StepHold) && m.s.Task.Deadline != nil {
			settings.Maintenance = m.s.Task.Deadline.UTC().Format(time.RFC3339)
		}
	}
	data, err := json.Marshal(settings)
	if err != nil || string(data) == "{}" {
		delete(n.Annotations, v1alpha1.NodeAnnotationSettings)
		delete(n.Labels, v1alpha1.NodeLabelSettings)
		return
	}
	metav1.SetMetaDataAnnotation(&n.ObjectMeta, v1alpha1.NodeAnnotationSettings, string(data))
	n.Labels[v1alpha1.NodeLabelSettings] = nodes.Digest(string(data))
}

// restoreSettings gives a new record what its Node has kept.
func (m *machine) restoreSettings() {
	if m.node == nil || m.s.HostID != "" {
		return
	}
	renamed := m.at(v1alpha1.StepDecide) && !m.Verdict.Refusal.Found() && m.node.Labels[v1alpha1.NodeLabelEntry] != nodes.EntryLabel(m.host.Name)
	data := m.node.Annotations[v1alpha1.NodeAnnotationSettings]
	var settings hostSettings
	if m.s.Phase != "" && !renamed || m.node.Labels[v1alpha1.NodeLabelSettings] != nodes.Digest(data) || json.Unmarshal([]byte(data), &settings) != nil {
		return
	}
	saved := &v1alpha1.WindowsHost{Spec: v1alpha1.HostSpec{Labels: settings.Labels, Taints: settings.Taints}}
	if settings.Maintenance != "" {
		metav1.SetMetaDataAnnotation(&saved.ObjectMeta, string(v1alpha1.ActionMaintenance), settings.Maintenance)
	}
	if m.Edit = withWishesOf(saved, m.Host); m.Edit != nil {
		m.host.Spec, m.host.Annotations = m.Edit.Spec, m.Edit.Annotations
	}
}

package lifecycle

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

var defaultTaint = corev1.Taint{Key: "os", Value: "Windows", Effect: corev1.TaintEffectNoSchedule}

// markNode works out the Node's labels, taints and cordon from the status, so that a lost patch is simply made again.
func (m *machine) markNode() {
	if !nodes.Owned(m.node, m.s) || m.Delete || m.WMCO != "" {
		return
	}
	n := *m.node
	n.Labels, n.Annotations, n.Spec.Taints = maps.Clone(n.Labels), maps.Clone(n.Annotations), slices.Clone(n.Spec.Taints)
	// Until it is identified, a newly trusted key may not be this Node's.
	pool := m.poolOfNode()
	if !m.s.Trusted {
		n.Labels[v1alpha1.NodeLabelHostID] = m.s.HostID
		n.Labels[v1alpha1.NodeLabelHostKey] = nodes.KeyLabel(m.s.HostKey)
		n.Labels[v1alpha1.NodeLabelEntry] = nodes.EntryLabel(m.host.Name)
		m.saveSettings(&n)
	}
	if pool != nil && !m.s.Trusted {
		n.Labels[v1alpha1.NodeLabelPool] = pool.Pool.Name
	}
	if pool != nil && !pool.Fault.Found() && m.specFault() == nil {
		m.syncLabels(&n, &pool.Pool.Spec)
		m.syncTaints(&n, &pool.Pool.Spec)
	}
	m.syncCordon(&n)
	if !maps.Equal(n.Labels, m.node.Labels) || !maps.Equal(n.Annotations, m.node.Annotations) ||
		!slices.Equal(n.Spec.Taints, m.node.Spec.Taints) || n.Spec.Unschedulable != m.node.Spec.Unschedulable {
		m.Node = &n
	}
}

// poolOfNode is the pool whose labels and taints the Node has. That of a host that has moved changes with its revision.
func (m *machine) poolOfNode() *pools.Target {
	last := m.node.Labels[v1alpha1.NodeLabelPool]
	if last == "" || m.Pool != nil && (m.s.Revision == m.Pool.RevisionName() || m.in(v1alpha1.TaskJoin) && m.s.Task.Revision != m.s.Revision) {
		return m.Pool
	}
	return m.Pools[last]
}

func (m *machine) specFault() error {
	if len(m.host.Spec.Labels) == 0 && len(m.host.Spec.Taints) == 0 {
		return nil
	}
	return plan.ValidateNodeMarks(m.host.Spec.Labels, m.host.Spec.Taints)
}

// syncLabels remembers a label until it is seen to be gone, since the status is written before the Node.
func (m *machine) syncLabels(n *corev1.Node, spec *v1alpha1.PoolSpec) {
	want := map[string]string{"node.openshift.io/os_id": "Windows"}
	if !m.host.IsMachine() {
		want["windowsmachineconfig.openshift.io/byoh"], want["node-role.kubernetes.io/worker"] = "true", ""
	}
	if r := m.Revisions[m.s.Revision]; r != nil && r.HasService(plan.ExporterService) {
		want[v1alpha1.NodeLabelExporter] = "http"
		if e := spec.Exporter; e != nil && e.TLSSecret != "" {
			want[v1alpha1.NodeLabelExporter] = "https"
		}
	}
	maps.Copy(want, spec.Labels)
	maps.Copy(want, m.host.Spec.Labels)
	managed := slices.Collect(maps.Keys(want))
	for _, key := range m.s.ManagedLabels {
		_, wanted := want[key]
		if _, there := n.Labels[key]; there && !wanted {
			managed = append(managed, key)
			delete(n.Labels, key)
		}
	}
	maps.Copy(n.Labels, want)
	slices.Sort(managed)
	m.s.ManagedLabels = managed
}

func (m *machine) syncTaints(n *corev1.Node, spec *v1alpha1.PoolSpec) {
	var want []corev1.Taint
	if !spec.OmitDefaultTaint {
		want = append(want, defaultTaint)
	}
	for _, t := range slices.Concat(spec.Taints, m.host.Spec.Taints) {
		want = withTaint(want, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	managed := slices.Clone(want)
	for _, t := range m.s.ManagedTaints {
		if i := indexOfTaint(n.Spec.Taints, t); i >= 0 && indexOfTaint(want, t) < 0 {
			managed = append(managed, t)
			n.Spec.Taints = slices.Delete(n.Spec.Taints, i, i+1)
		}
	}
	for _, t := range want {
		n.Spec.Taints = withTaint(n.Spec.Taints, t)
	}
	m.s.ManagedTaints = managed
}

func indexOfTaint(taints []corev1.Taint, t corev1.Taint) int {
	return slices.IndexFunc(taints, func(other corev1.Taint) bool { return other.MatchTaint(&t) })
}

func withTaint(taints []corev1.Taint, t corev1.Taint) []corev1.Taint {
	if i := indexOfTaint(taints, t); i >= 0 {
		taints[i].Value = t.Value
		return taints
	}
	return append(taints, t)
}

// syncCordon sets the marker only with a cordon of our own, and lifts only a cordon that has it.
func (m *machine) syncCordon(n *corev1.Node) {
	if m.s.KeepCordon {
		m.s.KeepCordon = !n.Spec.Unschedulable
		n.Spec.Unschedulable = true
	}
	t := m.s.Task
	switch {
	case t == nil:
	case t.Step == v1alpha1.StepRelease:
		if nodes.CordonedByUs(n) {
			n.Spec.Unschedulable = false
			delete(n.Annotations, v1alpha1.NodeAnnotationCordoned)
		}
		if t.Kind == v1alpha1.TaskJoin && m.specFault() == nil && m.Pool != nil && !m.Pool.Fault.Found() {
			n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.NodeTaintJoining })
		}
	case m.Pool != nil && m.wantsCordon() && !n.Spec.Unschedulable:
		n.Spec.Unschedulable = true
		if n.Annotations == nil {
			n.Annotations = map[string]string{}
		}
		n.Annotations[v1alpha1.NodeAnnotationCordoned] = string(t.Kind)
	}
	// Taken off once the reboot is on record, so that a request made after it is not lost.
	if t != nil && t.Kind == v1alpha1.TaskReboot && (t.Step == v1alpha1.StepReboot || t.Step == v1alpha1.StepAwaitBoot) {
		delete(n.Annotations, v1alpha1.NodeAnnotationRebootRequired)
	}
}

func (m *machine) wantsCordon() bool {
	t := m.s.Task
	if t.Kind == v1alpha1.TaskRemove {
		return m.Verdict.MayRemove
	}
	switch t.Step {
	case v1alpha1.StepProbe, v1alpha1.StepVerify, v1alpha1.StepSoak, v1alpha1.StepRecheck:
		return false // These only look, and may be a restored record of a task that is long over.
	default:
		return t.Kind.Disruptive() && t.Kind != v1alpha1.TaskRestore && m.Work.Contacted && !m.alreadySwitched()
	}
}

// released reports whether the Node is seen to be back in service.
func (m *machine) released() bool {
	if m.in(v1alpha1.TaskJoin) && nodes.Joining(m.node) {
		m.note(m.Pool.Fault)
		return false
	}
	return !nodes.CordonedByUs(m.node)
}

func nodeIP(n *corev1.Node) string {
	if n != nil {
		for _, a := range n.Status.Addresses {
			if a.Type == corev1.NodeInternalIP {
				return a.Address
			}
		}
	}
	return ""
}

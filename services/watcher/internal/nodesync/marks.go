package nodesync

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

var defaultTaint = corev1.Taint{Key: "os", Value: "Windows", Effect: corev1.TaintEffectNoSchedule}

// syncMarks sets the Node's labels and taints.
func syncMarks(v *hostview.View, s *v1alpha1.HostStatus, n *corev1.Node) {
	pool := poolOfNode(v)
	// Until it is identified, a newly trusted key may not be this Node's.
	if !s.Trusted {
		n.Labels[v1alpha1.NodeLabelHostID] = s.HostID
		n.Labels[v1alpha1.NodeLabelHostKey] = nodes.KeyLabel(s.HostKey)
		n.Labels[v1alpha1.NodeLabelEntry] = nodes.EntryLabel(v.Host.Name)
		if pool != nil {
			n.Labels[v1alpha1.NodeLabelPool] = pool.Pool.Name
		}
		saveSettings(v, n)
	}
	if pool != nil && !pool.Fault.Found() && v.SpecError() == nil {
		s.ManagedLabels = syncLabels(n, wantedLabels(v, &pool.Pool.Spec), s.ManagedLabels)
		s.ManagedTaints = syncTaints(n, wantedTaints(v, &pool.Pool.Spec), s.ManagedTaints)
		setStartupTaints(n, pool.Pool.Spec.StartupTaints)
	}
}

// poolOfNode is the pool whose labels and taints the Node has. That of a host that has moved changes with its revision.
func poolOfNode(v *hostview.View) *pools.Target {
	s, last := v.Status, v.Node.Labels[v1alpha1.NodeLabelPool]
	joinsAfresh := v.In(v1alpha1.TaskJoin) && s.Task.Revision != s.Revision
	if last == "" || v.Pool != nil && (s.Revision == v.Pool.RevisionName() || joinsAfresh) {
		return v.Pool
	}
	return v.Pools[last]
}

func wantedLabels(v *hostview.View, pool *v1alpha1.PoolSpec) map[string]string {
	want := map[string]string{"node.openshift.io/os_id": "Windows"}
	if !v.Host.RemovedByOwner() {
		want["windowsmachineconfig.openshift.io/byoh"] = "true"
		want["node-role.kubernetes.io/worker"] = ""
	}
	if r := v.Revisions[v.Status.Revision]; r != nil && r.HasService(plan.ExporterService) {
		want[v1alpha1.NodeLabelExporter] = "http"
		if pool.Exporter != nil && pool.Exporter.TLSSecret != "" {
			want[v1alpha1.NodeLabelExporter] = "https"
		}
	}
	maps.Copy(want, pool.Labels)
	maps.Copy(want, v.Host.Spec.Labels)
	return want
}

// syncLabels returns the managed labels. One stays among them until it is seen to be gone, since the status is written before the Node.
func syncLabels(n *corev1.Node, want map[string]string, managedBefore []string) []string {
	managed := slices.Collect(maps.Keys(want))
	for _, key := range managedBefore {
		_, wanted := want[key]
		if _, there := n.Labels[key]; there && !wanted && !plan.KubeletOwnsLabel(key) {
			managed = append(managed, key)
			delete(n.Labels, key)
		}
	}
	maps.Copy(n.Labels, want)
	slices.Sort(managed)
	return managed
}

func wantedTaints(v *hostview.View, pool *v1alpha1.PoolSpec) []corev1.Taint {
	var want []corev1.Taint
	if !pool.OmitDefaultTaint {
		want = append(want, defaultTaint)
	}
	for _, t := range slices.Concat(pool.Taints, v.Host.Spec.Taints) {
		want = withTaint(want, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return want
}

// syncTaints is like syncLabels.
func syncTaints(n *corev1.Node, want, managedBefore []corev1.Taint) []corev1.Taint {
	managed := slices.Clone(want)
	for _, t := range managedBefore {
		if i := indexOfTaint(n.Spec.Taints, t); i >= 0 && indexOfTaint(want, t) < 0 {
			managed = append(managed, t)
			n.Spec.Taints = slices.Delete(n.Spec.Taints, i, i+1)
		}
	}
	for _, t := range want {
		n.Spec.Taints = withTaint(n.Spec.Taints, t)
	}
	return managed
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

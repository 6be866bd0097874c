package modeltest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/source/configmap"
)

// round does what package controller does, except that any write may fail.
func (w *world) round() {
	w.wake = time.Time{}
	unsettled := w.syncEntries()
	w.syncMachines()
	hosts := w.sortedHosts()
	j := fleet.Evaluate(fleet.World{
		Now: w.now, ClusterID: cluster.ID, Hosts: hosts, Nodes: w.nodes, Pools: w.view.Pools, Unsettled: unsettled,
	})
	w.wakeAt(j.Wake)
	unrecorded := w.recordPools(j)
	for _, h := range hosts {
		result := j.Hosts[h.Name]
		// A slot or a removal counts only once the pool's status has it.
		if unrecorded[h.PoolName()] {
			result.Granted = ""
			result.MayRemove = result.MayRemove && h.Status.Task != nil && h.Status.Task.Kind == v1alpha1.TaskRemove
		}
		d := lifecycle.Next(w.input(h, result))
		w.wakeAt(d.Wake)
		w.apply(h, d)
	}
	w.watchPods()
}

// write makes one change to the API server, and reports whether the watcher saw it succeed.
// It may fail, or be made and its reply lost. Either way the watcher tries again in a second.
func (w *world) write(change func()) bool {
	failed := w.unlucky()
	if !failed || w.rand.IntN(4) == 0 {
		change()
		w.writes++
		w.lastWrite = w.now
	}
	if failed {
		w.wakeAt(w.now.Add(time.Second))
	}
	return !failed
}

// syncEntries reports whether an entry is left with no WindowsHost.
func (w *world) syncEntries() (unsettled bool) {
	changes := configmap.Diff(configmap.List{Entries: w.entries, UID: w.listUID, NamespaceUID: "namespace"}, w.hosts, w.now)
	for _, c := range slices.Concat(changes.Unlist, changes.List) {
		if c.Before == nil {
			unsettled = !w.create(c.After) || unsettled
			continue
		}
		c.After.Generation++
		w.hosts[c.After.Name] = c.After
		w.writes++
	}
	return unsettled
}

func (w *world) create(h *v1alpha1.WindowsHost) bool {
	h.UID, h.Generation, h.CreationTimestamp = types.UID(w.id()), 1, metav1.NewTime(w.now.Truncate(time.Second))
	return w.write(func() { w.hosts[h.Name] = h })
}

// recordPools returns the pools whose status could not be written.
func (w *world) recordPools(j fleet.Result) map[string]bool {
	unrecorded := map[string]bool{}
	for _, name := range sortedKeys(w.view.Pools) {
		target, status := w.view.Pools[name], j.Pools[name]
		written := sameJSON(status, target.Pool.Status) || w.write(func() {
			target.Pool = target.Pool.DeepCopy()
			target.Pool.Status = stored(status)
		})
		if written && metav1.HasAnnotation(target.Pool.ObjectMeta, string(v1alpha1.ActionResume)) {
			written = w.write(func() { delete(target.Pool.Annotations, string(v1alpha1.ActionResume)) })
		}
		unrecorded[name] = !written
	}
	return unrecorded
}

func (w *world) input(h *v1alpha1.WindowsHost, result *hostview.FleetResult) hostview.Input {
	in := hostview.Input{
		Now: w.now, Host: h, Pools: w.view.Pools, Fleet: result, Revisions: w.view.Revisions,
		ServerVersion: cluster.Version, LeadingSince: w.leadingSince, Work: *w.work(h), NewID: w.id,
		WMCO: w.view.Cluster.WMCO, NodeCA: nodeCA().pem,
	}
	if op := h.Status.Operation; op != nil && op.ClaimedAt != nil {
		quietAt := op.ClaimedAt.Add(40 * time.Second)
		in.Quiet = !w.now.Before(quietAt)
		w.wakeAt(quietAt)
	}
	if h.Status.Task != nil {
		in.Lease = w.leases[h.Status.NodeName]
	}
	if w.watchedPods[h.Status.NodeName] {
		in.Pods, in.PodsKnown = w.podsOn(h.Status.NodeName), true
		in.PodChecks = w.podChecks(h)
	}
	if node := h.Annotations[v1alpha1.AnnotationOwnerNode]; node != "" {
		in.OwnerNodeGone = w.nodes[node] == nil
	}
	return in
}

// watchPods has the pods of nodes that are being worked on, or are cordoned, known from the next round.
func (w *world) watchPods() {
	clear(w.watchedPods)
	for _, h := range w.hosts {
		if n := w.nodes[h.Status.NodeName]; h.Status.Task != nil || n != nil && n.Spec.Unschedulable {
			w.watchedPods[h.Status.NodeName] = true
		}
	}
}

// apply carries out a decision in order, and stops at the first write that fails.
func (w *world) apply(h *v1alpha1.WindowsHost, d lifecycle.Decision) {
	for _, s := range []struct {
		due   bool
		write func() bool
	}{
		{d.Edit != nil, func() bool { return w.write(func() { w.hosts[h.Name] = d.Edit }) }},
		{d.Node != nil && d.NodeFirst, func() bool { return w.write(func() { w.patchNode(d.Node) }) }},
		{!reflect.DeepEqual(d.Status, h.Status), func() bool { return w.recordStatus(w.hosts[h.Name], d) }},
		{d.Node != nil && !d.NodeFirst, func() bool { return w.write(func() { w.patchNode(d.Node) }) }},
		{d.DeleteNode != nil, func() bool { return w.write(func() { w.deleteNode(d.DeleteNode) }) }},
		{d.Delete, func() bool { return w.write(func() { w.deleteHost(h) }) }},
		{!d.Delete && len(d.Clear) > 0, func() bool { return w.write(func() { clearActions(w.hosts[h.Name], d.Clear) }) }},
	} {
		if s.due && !s.write() {
			return
		}
	}
}

func (w *world) recordStatus(h *v1alpha1.WindowsHost, d lifecycle.Decision) bool {
	recorded := w.write(func() {
		if after := describe(&d.Status); after != describe(&h.Status) {
			w.logf("%s: %s", h.Name, after)
		}
		if n, t := w.nodes[h.Status.NodeName], d.Status.Task; h.Status.Task == nil && t != nil && nodes.Ready(n) && !n.Spec.Unschedulable {
			w.machineOf(n.Name).tookSlot, w.machineOf(n.Name).tookSlotOf = t.StartedAt.Time, h.PoolName()
		}
		w.checkYields(h, d.Status.Operation)
		after := h.DeepCopy()
		after.Status = stored(d.Status)
		w.hosts[h.Name] = after
	})
	if recorded {
		work := w.work(h)
		work.Contacted = work.Contacted || d.Contacted
		work.ProbeWanted = d.ProbeLater || work.ProbeWanted && !d.Contacted && !d.Probed
	}
	return recorded
}

func (w *world) patchNode(n *corev1.Node) {
	if w.nodes[n.Name] == nil {
		return // Another host's decision of this round has deleted it.
	}
	m := w.machineOf(n.Name)
	if n.Labels[v1alpha1.NodeLabelHostID] != w.nodes[n.Name].Labels[v1alpha1.NodeLabelHostID] && n.Labels[v1alpha1.NodeLabelHostID] != "" {
		w.checkRequested(m, "a label on its Node")
	}
	if n.Spec.Unschedulable && !w.nodes[n.Name].Spec.Unschedulable {
		m.suffer(w, "cordon for "+n.Annotations[v1alpha1.NodeAnnotationCordoned])
	}
	w.nodes[n.Name] = n
}

func (w *world) deleteNode(n *corev1.Node) {
	w.checkEmpty(n.Name, "its deletion")
	w.machineOf(n.Name).suffer(w, "node deletion")
	delete(w.nodes, n.Name)
}

func (w *world) deleteHost(h *v1alpha1.WindowsHost) {
	w.logf("%s: deleted", h.Name)
	delete(w.hosts, h.Name)
}

func clearActions(h *v1alpha1.WindowsHost, actions []v1alpha1.Action) {
	for _, action := range actions {
		delete(h.Annotations, string(action))
	}
}

func describe(s *v1alpha1.HostStatus) string {
	if s.Task == nil {
		return fmt.Sprint(s.Phase, " ", s.Reason)
	}
	return fmt.Sprint(s.Phase, " ", s.Task.Kind, "/", s.Task.Step, " ", s.Reason)
}

// stored loses what the API server loses: the fractions of a second, and empty lists.
func stored[T any](v T) (back T) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		panic(err)
	}
	return back
}

func sameJSON(a, b v1alpha1.PoolStatus) bool {
	return reflect.DeepEqual(a, b) || reflect.DeepEqual(stored(a), b)
}

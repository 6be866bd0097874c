package modeltest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache/cachetest"
	"github.com/casement-project/casement/services/watcher/internal/controller"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/nodepods"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/source"
	"github.com/casement-project/casement/services/watcher/internal/source/configmap"
	"github.com/casement-project/casement/services/watcher/internal/source/direct"
)

// watcher is the real controller, with all that it loses in a restart.
type watcher struct {
	controller *controller.Controller
	queue      *queue
	memory     *memory
	podWatch   *podWatch
	leaseWatch *leaseWatch
	webhooks   *webhooks
	// watches each bring the news of one input.
	watches []func()
	// reconciles counts the keys that were worked on.
	reconciles map[controller.Kind]int
}

// restartWatcher returns after the new leader's first fleet pass.
func (w *world) restartWatcher() {
	w.watcher = watcher{queue: newQueue(w), memory: newMemory(w), podWatch: newPodWatch(w), leaseWatch: newLeaseWatch(w)}
	w.webhooks = newWebhooks(w)
	w.reconciles = map[controller.Kind]int{}
	c := &controller.Controller{Deps: controller.Deps{
		Queue: w.queue, Now: func() time.Time { return w.now }, NewID: w.id, Client: uncached{w: w}, Namespace: "casement",
		Leases: w.leaseWatch, Memory: w.memory, Jobs: w.memory, Pods: w.podWatch, TestPods: testPodManager{w},
		Events: &record.FakeRecorder{}, Announce: func(*casementv1.Event) {}, Webhooks: w.webhooks,
		Metrics: must(metrics.New(prometheus.NewRegistry())), Log: slog.New(errorLog{slog.DiscardHandler, w}),
	}}
	w.controller = c
	w.connect(c)
	w.deliverNews()
	c.Start()
	for ready := false; !ready; {
		select {
		case <-c.Ready():
			ready = true
		default:
			w.queue.runOne()
		}
	}
}

// connect gives the controller its caches and sources.
func (w *world) connect(c *controller.Controller) {
	hosts := newStore(w, &w.hosts, c.HostChanged, w.admitHost)
	pools := newStore(w, &w.pools, c.PoolChanged, nil)
	nodes := newStore(w, &w.nodes, c.NodeChanged, w.admitNode)
	secrets := newStore(w, &w.secrets, c.SecretChanged, nil)
	lists := newStore(w, &w.lists, c.ConfigMapChanged, nil)
	attachments := newStore(w, &w.attachments, c.AttachmentChanged, nil)
	c.Volumes = nodepods.Volumes{Attachments: attachments, Persistent: cachetest.New[*corev1.PersistentVolume]()}
	machines := &machineSource{w: w, hosts: hosts}
	c.Hosts, c.Pools, c.Nodes, c.Secrets = hosts, pools, nodes, secrets
	c.ConfigMaps = lists
	c.Cluster = func() (plan.Cluster, reason.Finding) { return w.cluster, reason.Finding{} }
	c.Sources = map[string]source.Source{
		v1alpha1.SourceConfigMap: &configmap.Source{Client: c.Client, Namespace: c.Namespace, Instances: lists, Hosts: hosts, Events: c.Events},
		v1alpha1.SourceMachine:   machines,
		controller.SourceDirect:  &direct.Source{Client: c.Client, Hosts: hosts},
	}
	w.watches = []func(){
		w.storeList, lists.watch, hosts.watch, pools.watch, nodes.watch, secrets.watch, attachments.watch,
		onChange(func() plan.Cluster { return w.cluster }, c.ClusterChanged),
		onChange(machines.state, func() { c.SourceChanged(v1alpha1.SourceMachine) }),
		onChange(func() testPods { return w.testPods }, c.TestPodsChanged),
		w.memory.watch, w.podWatch.watch, w.leaseWatch.watch,
	}
}

func (w *world) deliverNews() {
	for _, watch := range w.watches {
		watch()
	}
	w.queue.fireTimers()
}

// runWatcher does all work that is due. When unlucky it leaves some for the next tick.
func (w *world) runWatcher() {
	w.deliverNews()
	if w.unlucky() {
		w.runOtherWork()
		return
	}
	w.queue.drain()
	if w.resyncs && w.flaky == 0 {
		w.checkResyncFindsNothing()
	}
}

// checkResyncFindsNothing fails the test if a change did not queue all the work that depends on it.
func (w *world) checkResyncFindsNothing() {
	w.leaseWatch.deliverAll()
	w.queue.drain()
	policy := w.refuse
	w.refuse = func(object client.Object) error {
		w.fatalf("a resync makes a write that no change had queued: %s", must(json.Marshal(object)))
		return nil
	}
	w.controller.Resync()
	w.queue.drain()
	w.refuse = policy
}

// storeList keeps the ConfigMap in step with the entries.
func (w *world) storeList() {
	if cm := w.lists[v1alpha1.InstancesConfigMap]; cm == nil || string(cm.UID) != w.listUID || !maps.Equal(cm.Data, w.data) {
		w.lists[v1alpha1.InstancesConfigMap] = &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstancesConfigMap, UID: types.UID(w.listUID)}, Data: maps.Clone(w.data),
		}
	}
}

// uncached answers the reads that confirm a deletion.
type uncached struct {
	client.Reader
	w *world
}

func (u uncached) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.ConfigMap:
		u.w.lists[key.Name].DeepCopyInto(into)
	case *corev1.Namespace:
		into.UID = "namespace"
	case *corev1.Node:
		if u.w.nodes[key.Name] == nil {
			return apierrors.NewNotFound(corev1.Resource("nodes"), key.Name)
		}
		u.w.nodes[key.Name].DeepCopyInto(into)
	}
	return nil
}

// errorLog fails the test on a panic, which the controller survives.
type errorLog struct {
	slog.Handler
	w *world
}

func (errorLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (l errorLog) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	record.Attrs(func(a slog.Attr) bool {
		line += " " + a.String()
		return true
	})
	l.w.fatalf("the watcher logs: %s", line)
	return nil
}

func (w *world) admitHost(before, after *v1alpha1.WindowsHost) {
	if after == nil {
		w.logf("%s: deleted", before.Name)
	}
	if before == nil || after == nil {
		return
	}
	if is := describe(&after.Status); is != describe(&before.Status) {
		w.logf("%s: %s", after.Name, is)
	}
	n, task := w.nodes[before.Status.NodeName], after.Status.Task
	if before.Status.Task == nil && task != nil && nodes.Ready(n) && !n.Spec.Unschedulable {
		w.machineOf(n.Name).tookSlot, w.machineOf(n.Name).tookSlotOf = task.StartedAt.Time, before.PoolName()
	}
	w.checkYields(before, after.Status.Operation)
}

func (w *world) admitNode(before, after *corev1.Node) {
	m := w.machineOf(before.Name)
	if after == nil {
		w.checkEmpty(before.Name, "its deletion")
		m.suffer(w, "node deletion")
		return
	}
	if id := after.Labels[v1alpha1.NodeLabelHostID]; id != before.Labels[v1alpha1.NodeLabelHostID] && id != "" {
		w.checkRequested(m, "a label on its Node")
	}
	if after.Spec.Unschedulable && !before.Spec.Unschedulable {
		m.suffer(w, "cordon for "+after.Annotations[v1alpha1.NodeAnnotationCordoned])
	}
}

func describe(s *v1alpha1.HostStatus) string {
	if s.Task == nil {
		return fmt.Sprint(s.Phase, " ", s.Reason)
	}
	return fmt.Sprint(s.Phase, " ", s.Task.Kind, "/", s.Task.Step, " ", s.Reason)
}

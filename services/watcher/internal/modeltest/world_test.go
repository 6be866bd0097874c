// Package modeltest drives the watcher's controller against a model of the cluster and its hosts, in fake time.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

var cluster = plan.Cluster{ID: "cluster", Version: "v1.35.0", APIServer: "https://api.test:6443"}

// world is the API server, the workers and the machines.
type world struct {
	t    *testing.T
	rand *rand.Rand
	now  time.Time
	// flaky is the chance that a write fails or an event is lost, late or repeated.
	flaky float64
	trace []string

	data    map[string]string
	lists   map[string]*corev1.ConfigMap
	hosts   map[string]*v1alpha1.WindowsHost
	pools   map[string]*v1alpha1.WindowsPool
	nodes   map[string]*corev1.Node
	secrets map[string]*corev1.Secret
	leases  map[string]time.Time
	cluster plan.Cluster
	// attachments stay until a test deletes them.
	attachments map[string]*storagev1.VolumeAttachment
	// refuse, if set, is an admission policy for the watcher's writes.
	refuse func(client.Object) error

	machines []*machine
	dns      map[string]*machine
	// listUID is the ConfigMap's.
	listUID string
	// pods holds the nodes that run a workload, which the scheduler puts on any node that takes it.
	pods map[string]bool
	// pinned nodes have a pod that a disruption budget will not let go.
	pinned map[string]bool

	watcher
	testPods
	balancer balancer
	// resyncs has each tick end with a resync, which must find nothing to do.
	resyncs bool

	claims []*claim
	events []event
	serial int
	// version is the last resource version, and writes counts the watcher's changes to the API server.
	version, writes int
	lastWrite       time.Time
}

func newWorld(t *testing.T, seed uint64, machines int) *world {
	w := &world{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC), // A Monday.
		data: map[string]string{}, hosts: map[string]*v1alpha1.WindowsHost{}, nodes: map[string]*corev1.Node{},
		leases: map[string]time.Time{}, dns: map[string]*machine{}, pinned: map[string]bool{},
		pods: map[string]bool{}, listUID: "list",
		lists: map[string]*corev1.ConfigMap{}, pools: map[string]*v1alpha1.WindowsPool{}, secrets: map[string]*corev1.Secret{}, cluster: cluster,
	}
	for i := range machines {
		w.addMachine(fmt.Sprintf("win-%d", i+1))
	}
	w.cluster.NodeCA = nodeCA().pem
	w.restartWatcher()
	w.editPool(func(*v1alpha1.PoolSpec) {})
	return w
}

func (w *world) logf(format string, args ...any) {
	w.trace = append(w.trace, w.now.Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	for _, h := range w.sortedHosts() {
		status, _ := json.Marshal(h.Status)
		w.logf("%s %v %s", h.Name, h.Annotations, status)
	}
	w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(w.trace[max(len(w.trace)-80, 0):], "\n"))
}

func (w *world) id() string {
	w.serial++
	return fmt.Sprintf("id%08d", w.serial)
}

func (w *world) unlucky() bool { return w.rand.Float64() < w.flaky }

// edit sets and deletes entries in one edit of the ConfigMap.
func (w *world) edit(set map[string]string, remove ...string) {
	w.logf("edit: set %q, remove %v", set, remove)
	for _, key := range remove {
		delete(w.data, key)
	}
	maps.Copy(w.data, set)
}

// target and pool are the default pool's.
func (w *world) target() *pools.Target       { return w.controller.View().Pools[v1alpha1.DefaultPool] }
func (w *world) pool() *v1alpha1.WindowsPool { return w.pools[v1alpha1.DefaultPool] }

func (w *world) editPool(edit func(*v1alpha1.PoolSpec)) { w.editNamedPool(v1alpha1.DefaultPool, edit) }

// editNamedPool creates the pool if need be, and lets the watcher see it.
func (w *world) editNamedPool(name string, edit func(*v1alpha1.PoolSpec)) {
	pool := cmp.Or(w.pools[name], &v1alpha1.WindowsPool{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(w.id())}}).DeepCopy()
	edit(&pool.Spec)
	pool.Generation++
	w.pools[name] = pool
	w.logf("pool %s is edited", name)
	w.runWatcher()
}

// release points the pool at a kubelet. One whose name has "broken" in it crashes.
func (w *world) release(name string) {
	w.editPool(func(spec *v1alpha1.PoolSpec) {
		spec.Payload.Kubelet = &v1alpha1.Download{URL: "https://payload.test/" + name, SHA256URL: "https://payload.test/sums"}
	})
}

func (w *world) ask(host string, action v1alpha1.Action, value string) {
	w.logf("ask %s: %s=%s", host, action, value)
	metav1.SetMetaDataAnnotation(&w.hosts[host].ObjectMeta, string(action), value)
}

func (w *world) sortedHosts() []*v1alpha1.WindowsHost {
	return slices.SortedFunc(maps.Values(w.hosts), func(a, b *v1alpha1.WindowsHost) int { return strings.Compare(a.Name, b.Name) })
}

func sortedKeys[V any](all map[string]V) []string { return slices.Sorted(maps.Keys(all)) }

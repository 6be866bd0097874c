package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// nodeHistory is what a watch on the API server has seen of some hosts' Nodes.
type nodeHistory struct {
	e    *labtest.Env
	uids map[string]types.UID

	mu      sync.Mutex
	last    map[string]*corev1.Node
	cordons map[string]int
	mostOut int
}

// watchNodes starts a history. The hosts must have joined.
func watchNodes(e *labtest.Env, hosts ...*lab.Host) *nodeHistory {
	e.T.Helper()
	history := &nodeHistory{e: e, uids: map[string]types.UID{}, last: map[string]*corev1.Node{}, cordons: map[string]int{}}
	all, err := e.Cluster.Client.CoreV1().Nodes().List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	for _, node := range all.Items {
		if slices.ContainsFunc(hosts, func(h *lab.Host) bool { return h.Name == node.Name }) {
			history.uids[node.Name], history.last[node.Name] = node.UID, &node
		}
	}
	changes, err := e.Cluster.Client.CoreV1().Nodes().Watch(e.Ctx, metav1.ListOptions{ResourceVersion: all.ResourceVersion})
	e.Must(err)
	e.T.Cleanup(changes.Stop)
	go func() {
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok && change.Type != watch.Bookmark {
				history.see(node)
			}
		}
	}()
	return history
}

func (n *nodeHistory) see(node *corev1.Node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	before := n.last[node.Name]
	if before == nil {
		return
	}
	if node.Spec.Unschedulable && !before.Spec.Unschedulable {
		n.cordons[node.Name]++
	}
	n.last[node.Name] = node
	out := 0
	for _, other := range n.last {
		if other.Spec.Unschedulable {
			out++
		}
	}
	n.mostOut = max(n.mostOut, out)
}

// check fails the test unless each host has the Node that it had, cordoned this many times since.
func (n *nodeHistory) check(cordons int, hosts ...*lab.Host) {
	n.e.T.Helper()
	for _, h := range hosts {
		var seen int
		n.e.Eventually("the watch to catch up", func() error {
			now := n.e.Node(h)
			if now.UID != n.uids[h.Name] {
				n.e.T.Fatalf("the Node of %s was replaced", h.Name)
			}
			n.mu.Lock()
			defer n.mu.Unlock()
			if seen = n.cordons[h.Name]; n.last[h.Name].ResourceVersion != now.ResourceVersion {
				return errors.New("it is behind")
			}
			return nil
		})
		if seen != cordons {
			n.e.T.Errorf("%s was cordoned %d times, want %d", h.Name, seen, cordons)
		}
	}
}

// peak is the most Nodes that were cordoned at once. Call check first.
func (n *nodeHistory) peak() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mostOut
}

// lookAt has a host probed now, in place of waiting for the periodic probe, and returns its record afterwards.
func lookAt(e *labtest.Env, h *lab.Host) *v1alpha1.WindowsHost {
	e.T.Helper()
	before := e.WaitFor(h, "the last operation to end", func(r *v1alpha1.WindowsHost) bool { return r.Status.Operation == nil })
	e.Must(e.Ask(e.Ctx, before.DeepCopy(), v1alpha1.ActionRetry, fmt.Sprint(before.Status.Sequence)))
	return e.WaitFor(h, "a probe", func(r *v1alpha1.WindowsHost) bool {
		_, asked := r.Annotations[string(v1alpha1.ActionRetry)]
		return !asked && r.Status.Sequence > before.Status.Sequence && r.Status.Operation == nil
	})
}

func ask(e *labtest.Env, h *lab.Host, action v1alpha1.Action, value string) {
	e.T.Helper()
	e.Must(e.Ask(e.Ctx, e.WindowsHost(h), action, value))
}

// waitEntry waits until the record of one address shows a phase and a reason.
func waitEntry(e *labtest.Env, address string, phase v1alpha1.Phase, code reason.Code) (record *v1alpha1.WindowsHost) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%s to be %s %s", address, phase, code), func() error {
		records, err := e.Records(e.Ctx)
		if record = records[address]; err != nil || record == nil {
			return errors.Join(err, lab.ErrNoRecord)
		}
		if record.Status.Phase != phase || record.Status.Reason != code {
			return errors.New(lab.Describe(record))
		}
		return nil
	})
	return record
}

func waitEntryGone(e *labtest.Env, address string) {
	e.T.Helper()
	e.Eventually("the record of "+address+" to go", func() error {
		records, err := e.Records(e.Ctx)
		if err == nil && records[address] != nil {
			err = errors.New(lab.Describe(records[address]))
		}
		return err
	})
}

// waitUpToDate waits until hosts are Ready on the revision and the live settings that their pool has now.
func waitUpToDate(e *labtest.Env, hosts ...*lab.Host) {
	e.T.Helper()
	revision := e.WaitPool("the pool to be planned", func(*v1alpha1.WindowsPool) bool { return true }).Status.Revision
	for _, h := range hosts {
		e.WaitFor(h, "revision "+revision, func(r *v1alpha1.WindowsHost) bool {
			s := r.Status
			return s.Revision == revision && s.Facts.Revision == revision && s.Task == nil && s.Reason == ""
		})
	}
	e.WaitReady(hosts...)
}

// waitEvent waits for a Kubernetes Event about an object, and returns how often it has been reported.
func waitEvent(e *labtest.Env, about client.Object, kind string, code reason.Code, words string) (count int32) {
	e.T.Helper()
	e.Eventually("an Event "+string(code), func() error {
		var events corev1.EventList
		err := e.Client.List(e.Ctx, &events, client.MatchingFields{"involvedObject.name": about.GetName(), "reason": string(code), "type": kind})
		for _, event := range events.Items {
			if strings.Contains(event.Message, words) {
				count += event.Count
			}
		}
		if count == 0 {
			return errors.Join(err, fmt.Errorf("none of %d has %q", len(events.Items), words))
		}
		return nil
	})
	return count
}

// processOf returns the zero value if the binary, such as kubelet.exe, does not run.
func processOf(e *labtest.Env, h *lab.Host, binary string) host.Process {
	e.T.Helper()
	processes, err := h.Sim.Host().Processes.List()
	e.Must(err)
	for _, process := range processes {
		if strings.HasSuffix(process.Program, `\`+binary) {
			return process
		}
	}
	return host.Process{}
}

// loseHost cuts a host's power, and marks its Node as the node controller would 50 s later.
func loseHost(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	h.PowerOff()
	patch := `{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"NodeStatusUnknown"}]}}`
	e.Must(e.Client.Status().Patch(e.Ctx, e.Node(h), client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

func patchNode(e *labtest.Env, h *lab.Host, patch string) {
	e.T.Helper()
	e.Must(e.Client.Patch(e.Ctx, e.Node(h), client.RawPatch(types.MergePatchType, []byte(patch))))
}

// create makes an object that lasts until the test ends.
func create(e *labtest.Env, object client.Object) {
	e.T.Helper()
	e.Must(e.Client.Create(e.Ctx, object))
	e.T.Cleanup(func() { _ = e.Client.Delete(context.WithoutCancel(e.Ctx), object) })
}

package openshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sim"
)

// migration follows the hosts that one test takes from WMCO.
type migration struct {
	*labtest.Env
	uids         map[string]types.UID
	certificates map[string]string

	mu       sync.Mutex
	cordoned map[string]bool
	drains   map[string]int
	mostOut  int
}

func newMigration(e *labtest.Env, hosts ...*lab.Host) *migration {
	e.T.Helper()
	m := &migration{Env: e, uids: map[string]types.UID{}, certificates: map[string]string{}, cordoned: map[string]bool{}, drains: map[string]int{}}
	ctx, cancel := context.WithTimeout(e.Ctx, e.Patience)
	defer cancel()
	errs := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() { errs[i] = h.ConfigureAsWMCO(ctx) })
	}
	group.Wait()
	e.Must(errors.Join(errs...))
	for _, h := range hosts {
		m.uids[h.Name], m.certificates[h.Name] = e.Node(h).UID, e.Files(h)[lab.KubeletCertificate]
	}
	changes, err := e.Cluster.Client.CoreV1().Nodes().Watch(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	go func() {
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok && m.uids[node.Name] != "" {
				m.see(node)
			}
		}
	}()
	return m
}

func (m *migration) see(node *corev1.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !node.Spec.Unschedulable {
		delete(m.cordoned, node.Name)
	} else if !m.cordoned[node.Name] {
		m.cordoned[node.Name] = true
		m.drains[node.Name]++
	}
	m.mostOut = max(m.mostOut, len(m.cordoned))
}

// reach waits until hosts rest at a stage, and checks that each is the node that it was, drained this often.
func (m *migration) reach(stage v1alpha1.Migration, drains int, hosts ...*lab.Host) {
	m.T.Helper()
	for _, h := range hosts {
		m.WaitFor(h, fmt.Sprintf("stage %q", stage), func(r *v1alpha1.WindowsHost) bool {
			s := r.Status
			return s.HostID != "" && s.Facts.Migration == stage && s.Task == nil && s.Operation == nil && s.Facts.Healthy
		})
	}
	m.WaitReady(hosts...)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range hosts {
		if m.Node(h).UID != m.uids[h.Name] || m.Files(h)[lab.KubeletCertificate] != m.certificates[h.Name] || m.certificates[h.Name] == "" {
			m.T.Fatalf("%s has another Node or another certificate", h.Name)
		}
		if m.drains[h.Name] != drains || m.mostOut > 1 {
			m.T.Fatalf("%s was drained %d times, want %d; %d nodes were out at once", h.Name, m.drains[h.Name], drains, m.mostOut)
		}
	}
}

func (m *migration) runWMCO(running bool) {
	m.T.Helper()
	m.Must(m.RunWMCO(m.Ctx, running))
	waitForWMCO(m.Env, running)
}

// startWMCO has it run until the test stops it, or ends.
func startWMCO(e *labtest.Env) {
	e.T.Helper()
	afterwards(e, func(ctx context.Context) error {
		e.Ctx = ctx
		defer waitForWMCO(e, false)
		return e.RunWMCO(ctx, false)
	})
	e.Must(e.RunWMCO(e.Ctx, true))
	waitForWMCO(e, true)
}

func waitForWMCO(e *labtest.Env, running bool) {
	e.T.Helper()
	e.WaitPool("the watcher to notice WMCO", func(p *v1alpha1.WindowsPool) bool { return (p.Status.Reason == reason.WMCORunning) == running })
}

func pidOf(h *lab.Host, service string) int {
	status, _ := h.Sim.Host().Services.Status(service)
	return status.PID
}

func filesIn(e *labtest.Env, h *lab.Host, dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.Files(h))), func(path string) bool { return !strings.HasPrefix(path, dir) })
}

// The platform is Azure, for its cloud-node-manager.
func TestWMCOsHostsAreSecuredThenMovedWithTheirNodesAndOneDrain(t *testing.T) {
	e := labtest.Exclusive(t)
	was, before := e.Cloud.Platform(), e.WaitPool("a revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision != "" }).Status.Revision
	afterwards(e, func(ctx context.Context) error { return moveBack(ctx, e, was, before) })
	e.Must(e.Cloud.SetPlatform(e.Ctx, plan.PlatformAzure))
	e.WaitPool("Azure's revision", func(p *v1alpha1.WindowsPool) bool { return p.Status.Revision != before })

	startWMCO(e)
	set := newMachineSet(e, 1, "")
	listed, machine := e.NewHosts(1)[0], set.hostsOf(set.wait(1, machinev1.PhaseProvisioned))[0]
	hosts := []*lab.Host{listed, machine}
	m := newMigration(e, hosts...)
	e.Must(listed.WriteFile(`C:\k\notes.txt`, []byte("an administrator's")))
	e.List(listed)
	kubelets := map[*lab.Host]int{}
	for _, h := range hosts {
		e.WaitReason(h, reason.WMCORunning)
		kubelets[h] = pidOf(h, "kubelet")
		if accepted, _ := h.Link().Connections(); accepted > 0 || e.Node(h).Labels[v1alpha1.NodeLabelHostID] != "" {
			t.Fatalf("%s was touched while WMCO ran", h.Name)
		}
	}

	t.Log("Stopping WMCO takes nothing over.")
	m.runWMCO(false)
	for _, h := range hosts {
		e.WaitReason(h, reason.AwaitingMigration)
		if _, err := h.Sim.Host().Services.Config(sim.WMCODaemon); err != nil || e.Node(h).Labels[v1alpha1.NodeLabelHostID] != "" {
			t.Fatalf("%s was taken over unasked", h.Name)
		}
	}
	m.runWMCO(true)

	t.Log("Securing takes no slot, so a paused pool does not hold it up.")
	patch(e, e.Node(machine), `{"spec":{"taints":[{"key":"node.cloudprovider.kubernetes.io/uninitialized","effect":"NoSchedule"}]}}`)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.Paused = true })
	e.Must(e.Ask(e.Ctx, e.WindowsHost(listed), v1alpha1.ActionStartMigration, "true"))
	m.runWMCO(false)
	m.reach(v1alpha1.MigrationSecured, 0, listed)
	e.Must(e.Ask(e.Ctx, e.WaitReason(machine, reason.AwaitingMigration), v1alpha1.ActionStartMigration, "true"))
	m.reach(v1alpha1.MigrationSecured, 0, hosts...)
	for _, h := range hosts {
		if _, err := h.Sim.Host().Services.Config(sim.WMCODaemon); err == nil || pidOf(h, "kubelet") != kubelets[h] {
			t.Fatalf("%s still has WMCO's daemon, or its kubelet was restarted", h.Name)
		}
	}
	e.Eventually("cloud-node-manager to use its new credential", func() error {
		if slices.ContainsFunc(e.Node(machine).Spec.Taints, func(t corev1.Taint) bool { return strings.Contains(t.Key, "cloudprovider") }) {
			return errors.New("the Node still has the cloud's taint")
		}
		return nil
	})

	t.Log("A host that is rebooted while it waits its turn comes back Ready.")
	e.WaitReason(machine, reason.RolloutPaused)
	machine.PowerOff()
	e.Must(machine.PowerOn(e.Ctx))
	e.Eventually("WMCO's services after the boot", func() error { return machine.CheckWMCONode(e.Ctx) })
	checkOverlay(e, machine)

	t.Log("The move is one drain for each, within the budget, with no join token.")
	workload := e.Deploy(2, nil)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.Paused = false })
	m.reach(v1alpha1.MigrationMoved, 1, hosts...)
	e.Eventually("the workload", func() error { return e.CheckAvailable(e.Ctx, workload) })
	for _, h := range hosts {
		checkOverlay(e, h)
		if files := e.Files(h); files[`C:\var\lib\kubelet\bootstrap-kubeconfig`] != "" || files[`C:\k\kubelet.exe`] == "" {
			t.Errorf("%s was given a join token, or has lost WMCO's files", h.Name)
		}
	}

	t.Log("Finishing deletes WMCO's files and no others.")
	e.Must(e.Ask(e.Ctx, e.WindowsHost(listed), v1alpha1.ActionFinishMigration, "true"))
	m.reach("", 1, listed)
	if left := slices.Concat(filesIn(e, listed, `C:\k\`), filesIn(e, listed, `C:\Temp\`)); !slices.Equal(left, []string{`C:\k\notes.txt`}) {
		t.Errorf("left are %q", left)
	}

	t.Log("The other host goes back, once WMCO runs and its Node is drained.")
	e.Must(e.Ask(e.Ctx, e.WindowsHost(machine), v1alpha1.ActionRevertMigration, "true"))
	e.WaitReason(machine, reason.InvalidAction)
	m.runWMCO(true)
	e.WaitFor(machine, "a call for a drain", func(r *v1alpha1.WindowsHost) bool { return strings.Contains(r.Status.Message, "drained") })
	pod := lab.Workload("last", e.Pool, 1).Spec.Template
	last := &corev1.Pod{ObjectMeta: objectMeta(workload.Namespace, "last-of-"+e.Pool), Spec: pod.Spec}
	last.Spec.NodeName = machine.Name
	e.Must(errors.Join(e.Client.Delete(e.Ctx, workload), e.Client.Create(e.Ctx, last)))
	patch(e, e.Node(machine), `{"spec":{"unschedulable":true}}`)
	e.WaitFor(machine, "the pod to be named", func(r *v1alpha1.WindowsHost) bool { return strings.Contains(r.Status.Message, last.Name) })
	// The first tries to take Casement's labels off fail, as when the kubelet writes its Node at that moment.
	allow := e.Refuse(labtest.Refusal{Resource: "nodes", Name: machine.Name, Unless: "object.metadata.labels == oldObject.metadata.labels", Try: func() error {
		return e.Client.Patch(e.Ctx, e.Node(machine), mergePatch(`{"metadata":{"labels":{"trial":""}}}`), client.DryRunAll)
	}})
	e.Must(e.Client.Delete(e.Ctx, last))
	e.Eventually("a refused patch", func() error {
		if !strings.Contains(e.Replicas(lab.Watcher)[0].Log(), "ValidatingAdmissionPolicy") {
			return errors.New("the watcher has logged none")
		}
		return nil
	})
	allow()
	e.WaitFor(machine, "the host to be let go", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.HostID == "" && r.Status.Reason == reason.WMCORunning && r.Annotations[string(v1alpha1.ActionRevertMigration)] == ""
	})
	e.Eventually("WMCO's services", func() error { return machine.CheckWMCONode(e.Ctx) })
	_, err := machine.Sim.Host().Services.Config(sim.WMCODaemon)
	if node, left := e.Node(machine), filesIn(e, machine, `C:\ProgramData\Casement`); err != nil || len(left) > 0 ||
		node.UID != m.uids[machine.Name] || node.Labels[v1alpha1.NodeLabelHostID] != "" {
		t.Errorf("WMCO's daemon: %v; Casement's files: %q; the Node: %s %v", err, left, node.UID, node.Labels)
	}
}

func TestOnlyTheMachineWithTheKeyAndTheAddressGetsWMCOsNode(t *testing.T) {
	e := labtest.Shared(t)
	original := e.NewHosts(1)[0]
	m := newMigration(e, original)
	clone, keyless := e.NewHost(lab.HostOptions{CloneOf: original}), e.NewHost(lab.HostOptions{CloneOf: original})
	e.Must(keyless.WriteFile(lab.KubeletCertificate, []byte("damaged")))
	e.List(clone, keyless)
	for h, want := range map[*lab.Host]reason.Finding{
		clone:   {Code: reason.NodeNameTaken, Message: "may be a copy"},
		keyless: {Code: reason.PreflightFailed, Message: "cannot show which Node it is"},
	} {
		if got := e.WaitReason(h, want.Code).Status.Message; !strings.Contains(got, want.Message) || len(filesIn(e, h, `C:\ProgramData\Casement`)) > 0 {
			t.Errorf("the host was changed, or its message is %q", got)
		}
	}
	e.List(original)
	e.Must(e.Ask(e.Ctx, e.WaitReason(original, reason.AwaitingMigration), v1alpha1.ActionStartMigration, "true"))
	m.reach(v1alpha1.MigrationMoved, 1, original)
}

package openshift

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// machineSet is a test's own, in its pool.
type machineSet struct {
	e   *labtest.Env
	set *machinev1.MachineSet
}

// newMachineSet holds its Machines at a point, unless hold is empty.
func newMachineSet(e *labtest.Env, replicas int32, hold string) machineSet {
	e.T.Helper()
	s := machineSet{e, lab.MachineSet(e.Pool, e.Pool, replicas)}
	if hold != "" {
		s.set.Spec.Template.Labels[lab.LabelHold] = hold
	}
	e.Must(e.Client.Create(e.Ctx, s.set))
	e.T.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), e.Patience)
		defer cancel()
		if e.T.Failed() {
			machines, _ := s.list(ctx)
			e.T.Log(e.Diagnose(slices.DeleteFunc(s.hostsOf(machines), func(h *lab.Host) bool { return h == nil })...))
		}
		e.Must(e.Client.Delete(ctx, s.set))
		e.Must(lab.Wait(ctx, func() error {
			machines, err := s.list(ctx)
			var hosts v1alpha1.WindowsHostList
			if err == nil {
				err = e.Client.List(ctx, &hosts)
			}
			isMachine := func(h v1alpha1.WindowsHost) bool { return h.RemovedByOwner() && h.PoolName() == e.Pool }
			if len(machines) > 0 || slices.ContainsFunc(hosts.Items, isMachine) {
				return fmt.Errorf("MachineSet %s has left Machines or hosts behind", s.set.Name)
			}
			return err
		}))
	})
	return s
}

func (s machineSet) list(ctx context.Context) ([]machinev1.Machine, error) {
	var list machinev1.MachineList
	err := s.e.Client.List(ctx, &list, client.MatchingLabels(s.set.Spec.Selector.MatchLabels))
	return list.Items, err
}

func (s machineSet) hostsOf(machines []machinev1.Machine) (hosts []*lab.Host) {
	for _, m := range machines {
		hosts = append(hosts, s.e.Cloud.Host(&m))
	}
	return hosts
}

// wait returns the Machines, by name, once there are this many and all are in the phase.
func (s machineSet) wait(count int, phase string) (machines []machinev1.Machine) {
	s.e.T.Helper()
	s.e.Eventually("Machines to be "+phase, func() (err error) {
		if machines, err = s.list(s.e.Ctx); err == nil && len(machines) != count {
			return fmt.Errorf("there are %d, not %d", len(machines), count)
		}
		for _, m := range machines {
			if m.Status.Phase == nil || *m.Status.Phase != phase || m.DeletionTimestamp != nil {
				return fmt.Errorf("%s is not", m.Name)
			}
		}
		return err
	})
	return machines
}

// ready waits until there are this many Machines and each is a node in service.
func (s machineSet) ready(count int) ([]machinev1.Machine, []*lab.Host) {
	s.e.T.Helper()
	machines := s.wait(count, machinev1.PhaseRunning)
	hosts := s.hostsOf(machines)
	s.e.WaitReady(hosts...)
	return machines, hosts
}

func (s machineSet) scale(replicas int) { patch(s.e, s.set, `{"spec":{"replicas":%d}}`, replicas) }

func letGo(e *labtest.Env, m *machinev1.Machine) {
	patch(e, m, `{"metadata":{"labels":{%q:null}}}`, lab.LabelHold)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func patch(e *labtest.Env, object client.Object, format string, args ...any) {
	e.T.Helper()
	e.Must(e.Client.Patch(e.Ctx, object, mergePatch(format, args...)))
}

func objectMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// afterwards puts something of the cluster's back for the next test.
func afterwards(e *labtest.Env, undo func(context.Context) error) {
	e.T.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		e.Must(undo(ctx))
	})
}

// timesTold counts an object's Events of one reason, with their repeats.
func timesTold(e *labtest.Env, name string, why reason.Code) (count int32) {
	e.T.Helper()
	var events corev1.EventList
	e.Must(e.Client.List(e.Ctx, &events, client.MatchingFields{"involvedObject.name": name, "reason": string(why)}))
	for _, event := range events.Items {
		count += event.Count
	}
	return count
}

func waitTold(e *labtest.Env, name string, why reason.Code) {
	e.T.Helper()
	e.Eventually("an Event on "+name, func() error {
		if timesTold(e, name, why) == 0 {
			return fmt.Errorf("none has the reason %s", why)
		}
		return nil
	})
}

// waitFile waits until a file on each host holds some text.
func waitFile(e *labtest.Env, path, want string, hosts ...*lab.Host) {
	e.T.Helper()
	for _, h := range hosts {
		e.Eventually(path+" on "+h.Name, func() error {
			data, err := h.ReadFile(path)
			if err == nil && !strings.Contains(string(data), want) {
				return fmt.Errorf("it lacks %q:\n%s", want, data)
			}
			return err
		})
	}
}

func watcherMetrics(e *labtest.Env) string {
	e.T.Helper()
	metrics, err := e.Replicas(lab.Watcher)[0].Get(e.Ctx, "/metrics")
	e.Must(err)
	return metrics
}

func waitMetric(e *labtest.Env, series string, there bool) {
	e.T.Helper()
	e.Eventually("the watcher's metrics", func() error {
		if strings.Contains(watcherMetrics(e), "\n"+series) != there {
			return fmt.Errorf("%s: want there=%t", series, there)
		}
		return nil
	})
}

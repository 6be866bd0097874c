package e2e

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab/kubelet"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAWorkloadStopsGracefullyWhenWindowsRestartsItsHost(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Kubelet = &runtime.RawExtension{Raw: []byte(`{"shutdownGracePeriod": "1m"}`)}
	})
	h := e.Join(1)[0]
	pod := e.Pods(e.Deploy(1, func(workload *appsv1.Deployment) {
		template := &workload.Spec.Template
		template.Annotations = map[string]string{kubelet.ShutdownAnnotation: "200ms"}
		flush := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"flush.exe"}}}
		template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: flush}
	}))[0]
	container := string(pod.UID) + "/app/" + h.Sim.Settings().BootID
	var flushed atomic.Bool
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "container-exec" && strings.HasSuffix(change.Target, " flush.exe") {
			flushed.Store(true)
		}
		return nil
	})

	boots := h.Sim.Boots()
	h.Sim.Reboot()
	e.Eventually("the boot", func() error {
		if h.Sim.Boots() == boots {
			return errors.New("the host is still going down")
		}
		return nil
	})
	if ended := h.Sim.Containers()[container].Ended; ended != "exited" || !flushed.Load() {
		t.Errorf("the container was %q, and its preStop hook ran: %t", ended, flushed.Load())
	}
}

package monitoring

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// age moves the start of a host's trouble half an hour back, so that the shipped thresholds need no waiting for.
func age(e *labtest.Env, h *lab.Host) (name string) {
	e.T.Helper()
	then := metav1.NewTime(time.Now().Add(-30 * time.Minute))
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	e.Must(retry.RetryOnConflict(backoff, func() error {
		record := e.WindowsHost(h)
		name, record.Status.Since, record.Status.ReasonSince = record.Name, &then, &then
		for i := range record.Status.Conditions {
			record.Status.Conditions[i].LastTransitionTime = then
		}
		return e.Client.Status().Update(e.Ctx, record)
	}))
	return name
}

func mend(e *labtest.Env, h *lab.Host, fault string) {
	e.T.Helper()
	e.Must(h.Fault(e.Ctx, fault, false))
	e.Must(e.Ask(e.Ctx, e.WindowsHost(h), v1alpha1.ActionRetry, "mended"))
}

func TestABrokenHostRaisesTheStuckAlertUntilItIsRepaired(t *testing.T) {
	e := labtest.Shared(t)
	p := startPrometheus(e, "")
	h := e.NewHost(lab.HostOptions{})
	e.Must(h.Fault(e.Ctx, "refuse-key", true))
	e.List(h)
	e.WaitReason(h, reason.KeyRefused)

	name := age(e, h)
	p.awaitAlerts(name, "critical: Host "+name+" is stuck in phase Pending: KeyRefused")

	mend(e, h, "refuse-key")
	e.WaitReady(h)
	p.await(fmt.Sprintf(`casement_host_phase_seconds{host=%q, phase="Ready"}`, name), true)
	p.awaitAlerts(name)

	e.Unlist(h)
	e.WaitGone(h)
	p.await(fmt.Sprintf(`{host=%q}`, name), false)
}

func TestAServingHostThatDropsSSHIsOnlyAWarning(t *testing.T) {
	e := labtest.Shared(t)
	p := startPrometheus(e, "")
	h := e.Join(1)[0]
	e.Must(h.Fault(e.Ctx, "port-closed", true))
	e.Release(lab.Release{Build: "next"})
	e.WaitReason(h, reason.ConnectionRefused)

	name := age(e, h)
	p.awaitAlerts(name, "warning: Host "+name+" serves, but cannot be reached over SSH: ConnectionRefused")
}

func TestAHostThatDoesNotReturnFromItsUpgradeIsNamedAndTheNextIsNot(t *testing.T) {
	e := labtest.Shared(t)
	p := startPrometheus(e, "")
	hosts := e.Join(2)
	switching := make(chan *lab.Host, len(hosts))
	for _, h := range hosts {
		goDark := sync.OnceFunc(func() {
			switching <- h
			if err := h.Fault(e.Ctx, "port-closed", true); err != nil {
				t.Error(err)
			}
			h.Link().Cut()
		})
		h.Sim.Intercept(func(change simhost.Change) error {
			if change.Kind == "service-stop" && strings.EqualFold(change.Target, "kubelet") {
				goDark()
			}
			return nil
		})
	}
	e.Release(lab.Release{Build: "next"})
	e.WaitPool("a canary", func(*v1alpha1.WindowsPool) bool { return len(switching) > 0 })
	lost, next := hosts[0], hosts[1]
	if <-switching == next {
		lost, next = next, lost
	}
	e.WaitReason(lost, reason.ConnectionRefused)
	e.WaitReason(next, reason.AwaitingCanary)

	// The next host ages first, so any evaluation that sees the lost one has seen it too.
	nextName, lostName := age(e, next), age(e, lost)
	p.awaitAlerts(lostName, "critical: Host "+lostName+" is stuck in phase Upgrading: ConnectionRefused")
	p.await(fmt.Sprintf(`casement_host_reason_seconds{host=%q} > 1200`, nextName), true)
	p.awaitAlerts(nextName)
}

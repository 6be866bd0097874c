package monitoring

import (
	"os/exec"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// openShiftMetrics exist only on OpenShift, so this file's test looks for them.
var openShiftMetrics = []string{"casement_machine_stuck_seconds", "casement_cluster_inputs_held"}

func TestAMachineStuckWithoutAnAddressRaisesAnAlert(t *testing.T) {
	e := labtest.Own(t, lab.Options{
		Flavor: lab.OpenShift, Platform: plan.PlatformAWS,
		Replicas: map[lab.Service]int{lab.Configurator: 0, lab.Drainer: 0, lab.Approver: 0},
		Flags:    map[lab.Service][]string{lab.Watcher: {"--machine-address-timeout=1s"}},
	})
	p := startPrometheus(e, "")
	set := lab.MachineSet("stuck", e.Pool, 1)
	machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: "stuck", Labels: set.Spec.Template.Labels}}
	machine.Labels[lab.LabelHold] = lab.HoldProvisioning
	e.Must(e.Client.Create(e.Ctx, machine))
	p.awaitAlerts(machine.Name, "warning: Windows Machine stuck has no usable address")

	e.Must(e.Client.Delete(e.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config", Name: "pull-secret"}}))
	for _, name := range openShiftMetrics {
		p.await(name, true)
	}

	e.Must(e.Client.Delete(e.Ctx, machine))
	p.awaitAlerts(machine.Name)
}

func TestTheConsolesSeriesAreRecordedFromTheExporters(t *testing.T) {
	t.Parallel()
	if out, err := exec.CommandContext(t.Context(), tool(t, "promtool"), "test", "rules", "testdata/openshift-rules-test.yaml").CombinedOutput(); err != nil {
		t.Errorf("promtool test rules: %v\n%s", err, out)
	}
}

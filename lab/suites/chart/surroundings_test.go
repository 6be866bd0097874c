package chart

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestNATSIsProbedInFullWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	for replicas, want := range map[string][]string{
		"1": {"/healthz?js-enabled-only=true", "/healthz"},
		"3": {"/healthz", "/healthz?js-enabled-only=true"},
	} {
		c := podsOf(t, render(t, "casement", "--set=nats.replicas="+replicas))["StatefulSet/casement-nats"].Spec.Containers[0]
		equal(t, "start-up and liveness of "+replicas, []string{c.StartupProbe.HTTPGet.Path, c.LivenessProbe.HTTPGet.Path}, want)
	}
}

func TestTheExportersMonitorHasOnlyFieldsThatOpenShiftKnows(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"1.32.8": "", "1.33.5": "", "1.34.2": "EndpointSlice", "1.35.0-rc.1": "EndpointSlice"} {
		all := render(t, "casement", "--api-versions=config.openshift.io/v1", "--values=testdata/everything.yaml", "--kube-version="+version)
		monitor := decode[struct {
			Spec struct{ ServiceDiscoveryRole string }
		}](t, all, "ServiceMonitor/casement-windows-exporter")
		equal(t, "the role on "+version, monitor.Spec.ServiceDiscoveryRole, want)
	}
}

func TestCIAllowsUserNamespacesBeforeItRunsThisSuite(t *testing.T) {
	type step struct{ If, Run string }
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	if err := yaml.Unmarshal(must(os.ReadFile("../../../.github/workflows/ci.yaml")), &workflow); err != nil {
		t.Fatal(err)
	}
	steps := workflow.Jobs["linux"].Steps
	allows := slices.Index(steps, step{Run: "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"})
	if makes := slices.IndexFunc(steps, func(s step) bool { return strings.HasPrefix(s.Run, "make ") }); allows < 0 || allows > makes {
		t.Errorf("the steps are %v", steps)
	}
}

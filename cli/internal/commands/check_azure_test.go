package commands

import (
	"strings"
	"testing"
)

// Each case ends before anything would be asked of Azure.
func TestCheckingAFileSaysWhatItLacks(t *testing.T) {
	t.Setenv("AZURE_SUBSCRIPTION_ID", "")
	const set = `{"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet",
		"spec": {"template": {"spec": {"providerSpec": {"value": {"vmSize": "Standard_NP10s", "location": "eastus"}}}}}}`
	for _, c := range []struct{ args, stdin, want string }{
		{"check -f -", set, "--subscription"},
		{"check -f - --azure-cloud mars", set, "unknown Azure cloud"},
		{"check -f -", "kind: Secret", "found no MachineSet"},
		{"check -f absent.yaml", "", "absent.yaml"},
		{"check -f - --cluster", set, "usage"},
		{"check -f - win-1", set, "usage"},
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(c.args), strings.NewReader(c.stdin), &stdout, &stderr); code != 1 || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%s: exit %d, %q; want %q", c.args, code, stderr.String(), c.want)
		}
	}
}

package preflight

import (
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestPreflightRefusesOnlyWhatBreaksThePoolsNetwork(t *testing.T) {
	inMode := func(mode string) *plan.Revision { return &plan.Revision{Overlay: &plan.Overlay{Mode: mode}} }
	hybrid := func(port uint32) *plan.Revision {
		cluster := plan.Cluster{Network: v1alpha1.NetworkHybridOverlay, OpenShift: &plan.OpenShift{VXLANPort: port}}
		in, _ := plan.NewInputs(v1alpha1.PoolSpec{Payload: v1alpha1.Payload{WMCO: "file:///wmco"}}, cluster, "")
		revision, err := plan.Resolve(in)
		if err != nil {
			t.Fatal(err)
		}
		return revision
	}
	for name, c := range map[string]struct {
		build, patch uint32
		revision     *plan.Revision
		foreign      []string
		want         string
	}{
		"2019 with no DSR":              {server2019, 1553, inMode("flannel"), nil, "KB4580390"},
		"2019 with DSR":                 {server2019, 1554, inMode("flannel"), nil, ""},
		"2019 with its own DaemonSets":  {server2019, 1, new(plan.Revision), nil, ""},
		"2019 with a custom port":       {server2019, 6000, hybrid(9898), nil, "custom VXLAN port"},
		"2019 with the usual port":      {server2019, 6000, hybrid(4789), nil, ""},
		"2022 with a custom port":       {server2022, 681, hybrid(9898), nil, ""},
		"2022 too old for OVN":          {server2022, 680, hybrid(0), nil, "KB5012637"},
		"2022 before Calico broke":      {server2022, 2581, inMode("calico"), nil, ""},
		"2022 when Calico broke":        {server2022, 2582, inMode("calico"), nil, "KB5044281"},
		"2022 with Calico mended":       {server2022, 2762, inMode("calico"), nil, ""},
		"the same 2022 with Flannel":    {server2022, 2582, inMode("flannel"), nil, ""},
		"a network that is not our own": {server2025, 1, inMode("flannel"), []string{"service kube-proxy"}, "service kube-proxy"},
	} {
		outcome := &casementv1.Outcome{Facts: &casementv1.Facts{
			Hostname: "win-1", Build: c.build, Patch: c.patch, Architecture: "amd64", Administrator: true, Addresses: []string{"192.0.2.7"},
			Checks: &casementv1.CheckResults{FreeBytes: 10 << 30, ForeignNetworking: c.foreign},
		}}
		got := strings.Join(Check(v1alpha1.HostSpec{}, outcome, c.revision, ""), "; ")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

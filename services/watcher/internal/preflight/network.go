package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// brokenBuild is a range of patch levels, from the first broken one to the one with the fix, on which some modes have no network.
type brokenBuild struct {
	build       uint32
	from, fixed uint32
	update      string
	fault       string
	modes       []v1alpha1.NetworkMode
}

var brokenBuilds = []brokenBuild{
	{
		build: server2019, fixed: 1554, update: "KB4580390", fault: "lacks the direct server return that kube-proxy uses",
		modes: []v1alpha1.NetworkMode{v1alpha1.NetworkCalico, v1alpha1.NetworkFlannel, v1alpha1.NetworkHybridOverlay},
	},
	{
		build: server2022, fixed: 681, update: "KB5012637", fault: "is too old for OVN's hybrid overlay",
		modes: []v1alpha1.NetworkMode{v1alpha1.NetworkHybridOverlay},
	},
	{
		build: server2022, from: 2582, fixed: 2762, update: "KB5044281", fault: "breaks Calico's pod network",
		modes: []v1alpha1.NetworkMode{v1alpha1.NetworkCalico},
	},
}

// networkFaults lists why a host could not run the revision's pod network.
func networkFaults(facts *casementv1.Facts, revision *plan.Revision) []string {
	var faults []string
	build, patch, mode := facts.GetBuild(), facts.GetPatch(), revision.NetworkMode()
	for _, b := range brokenBuilds {
		if build == b.build && b.from <= patch && patch < b.fixed && slices.Contains(b.modes, mode) {
			faults = append(faults, fmt.Sprintf("Windows build %d.%d %s; install %s or a later cumulative update", build, patch, b.fault, b.update))
		}
	}
	if build == server2019 && revision.HasCustomVXLANPort() {
		faults = append(faults, "Server 2019 cannot use the cluster's custom VXLAN port; use Server 2022 or later")
	}
	if foreign := facts.GetChecks().GetForeignNetworking(); len(foreign) > 0 {
		faults = append(faults, "the host has a pod network of its own; remove it, or use a pool with spec.network.mode external: "+
			strings.Join(foreign, ", "))
	}
	return faults
}

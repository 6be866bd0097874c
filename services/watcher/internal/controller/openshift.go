package controller

import (
	"cmp"
	"context"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/metrics"
	"github.com/casement-project/casement/services/watcher/internal/source/machineapi"
)

// syncMachines returns the Machines that are stuck without an address. It does nothing on plain Kubernetes.
func (rd *round) syncMachines(ctx context.Context, f facts) []machineapi.Stuck {
	report, err := rd.machines.Sync(ctx, machineapi.Input{Now: rd.now, Cluster: f.cluster, Key: f.secrets[v1alpha1.KeySecret], Nodes: f.nodes})
	rd.failed(err)
	rd.wakeAt(report.Wake)
	return report.Stuck
}

// notePools has each pool tell of what has no WindowsHost to show it.
func notePools(view *jobs.View, stuck []machineapi.Stuck) {
	var wmco, held reason.Finding
	if view.Cluster.WMCO != "" {
		wmco = reason.WMCORunning.Findingf("WMCO runs in namespace %s", view.Cluster.WMCO)
	}
	if len(view.Cluster.Held) > 0 {
		held = reason.ClusterInputHeld.Findingf("%s", strings.Join(view.Cluster.Held, "; "))
	}
	for name, target := range view.Pools {
		target.Notice = cmp.Or(wmco, machineapi.Notice(stuck, name), held, target.Notice)
	}
}

func (rd *round) stuckMachines() (all []metrics.Machine) {
	for _, s := range rd.stuck {
		all = append(all, metrics.Machine{Name: s.Machine.Name, Pool: s.Pool, Created: s.Machine.CreationTimestamp.Time})
	}
	return all
}

package migration

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

const (
	// rehearsalsAtOnce leaves the configurators free for real work.
	rehearsalsAtOnce = 8
	rehearsalLimit   = 10 * time.Minute
)

// Preview is the migration's part of a preview of a manifest.
type Preview struct {
	Cluster plan.Cluster
	Pools   map[string]*pools.Target
	// Check probes a host, and rehearses its move. It is called for several hosts at once.
	Check func(context.Context, *v1alpha1.WindowsHost) (*casementv1.CheckHostResponse, error)
}

// Moves checks each host that may be WMCO's, and returns by name what would become of them.
func (p Preview) Moves(ctx context.Context, hosts []*v1alpha1.WindowsHost) map[string]*casementv1.HostChange {
	ctx, cancel := context.WithTimeout(ctx, rehearsalLimit)
	defer cancel()
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *v1alpha1.WindowsHost) bool { return !p.mayBeWMCOs(h) })
	changes := make([]*casementv1.HostChange, len(hosts))
	var group errgroup.Group
	group.SetLimit(rehearsalsAtOnce)
	for i, h := range hosts {
		group.Go(func() error {
			result, err := p.Check(ctx, h)
			changes[i] = moveOf(h, result, err)
			return nil
		})
	}
	_ = group.Wait() // Each failure is its host's fault.
	moves := map[string]*casementv1.HostChange{}
	for _, change := range changes {
		moves[change.GetHost()] = change
	}
	return moves
}

// mayBeWMCOs reports whether only a probe can tell that the host has no move ahead of it.
func (p Preview) mayBeWMCOs(h *v1alpha1.WindowsHost) bool {
	target := p.Pools[h.PoolName()]
	if h.Leaving() || target == nil || target.Fault.Found() {
		return false
	}
	s := &h.Status
	return s.Facts != nil && s.Facts.RunsWMCO() || s.HostID == "" && (s.LeftToWMCO || WMCORuns(p.Cluster))
}

// moveOf turns a host's check into its line of a preview.
func moveOf(h *v1alpha1.WindowsHost, result *casementv1.CheckHostResponse, err error) *casementv1.HostChange {
	var faults []string
	if err != nil {
		faults = append(faults, status.Convert(err).Message())
	}
	for _, f := range result.GetFaults() {
		faults = append(faults, f.GetReason()+": "+f.GetMessage())
	}
	change := &casementv1.HostChange{
		Host: h.Name, Pool: h.PoolName(), Effect: casementv1.Effect_EFFECT_DRAIN, Fault: strings.Join(faults, "; "),
	}
	switch steps := result.GetMigrationSteps(); {
	case len(steps) > 0:
		change.Detail = "from WMCO: " + strings.Join(steps, "; ")
	case len(faults) > 0:
		change.Detail = "it cannot be taken over from WMCO"
	default:
		change.Effect = casementv1.Effect_EFFECT_JOIN
		change.Detail = "WMCO has not configured it; it joins as a new node in the migration"
	}
	return change
}

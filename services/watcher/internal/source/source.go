// Package source is the interface between the controller and the places that hosts come from. Each has a directory below this one.
package source

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/cache"
)

// Source keeps the WindowsHosts of one origin in step with it, and writes them with Apply.
type Source interface {
	// Sync brings the hosts up to date. After an error the report still holds, and Sync is called again soon.
	Sync(ctx context.Context, now time.Time) (Report, error)
}

// Hosts is where sources read and write.
type Hosts = cache.Store[*v1alpha1.WindowsHost]

// Report is what the controller needs to know of a source, beside its hosts.
type Report struct {
	// Unsettled is true while some entry's WindowsHost may be missing or out of date.
	Unsettled bool
	// Faults is by the value of v1alpha1.LabelSource. Each applies to every host with that label.
	Faults map[string]reason.Finding
	// Notices is by pool, for what has no WindowsHost to show it.
	Notices map[string]reason.Finding
	Stuck   []Stuck
	// Checked holds the hosts that may be acted on, in the versions whose finalizers and deletions were checked.
	// Only the last source of a list sets it.
	Checked map[string]*v1alpha1.WindowsHost
	// Wake is when time alone changes the report; zero for never.
	Wake time.Time
}

// Stuck is an object that should have become a host by now.
type Stuck struct {
	Name    string
	Pool    string
	Created time.Time
}

// SyncAll syncs each source in turn, whatever becomes of the others, and merges their reports. Each error goes to failed.
func SyncAll(ctx context.Context, now time.Time, sources []Source, failed func(error)) Report {
	all := Report{Faults: map[string]reason.Finding{}, Notices: map[string]reason.Finding{}}
	for _, s := range sources {
		report, err := s.Sync(ctx, now)
		if err != nil {
			failed(err)
		}
		all.merge(report)
	}
	return all
}

func (r *Report) merge(next Report) {
	r.Unsettled = r.Unsettled || next.Unsettled
	maps.Copy(r.Faults, next.Faults)
	for pool, notice := range next.Notices {
		r.Notices[pool] = cmp.Or(r.Notices[pool], notice)
	}
	r.Stuck = append(r.Stuck, next.Stuck...)
	r.Checked = next.Checked
	if !next.Wake.IsZero() && (r.Wake.IsZero() || next.Wake.Before(r.Wake)) {
		r.Wake = next.Wake
	}
}

package hostview

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// defaultMaintenance is when a maintenance that names no end becomes overdue.
const defaultMaintenance = 4 * time.Hour

// Maintenance is the state of the host's maintenance annotation. The zero value is a host with none.
type Maintenance struct {
	// Due is true until End. Expired is true after it, if the annotation should come off.
	Due, Expired bool
	End          time.Time
	// OpenEnded is true if no end was named. It stays Due past End, since the patching tool may still be at work.
	OpenEnded bool
	// Fault says why the annotation cannot be read.
	Fault reason.Finding
}

// Maintenance reads the annotation. A duration counts from when the host got its slot.
func (v *View) Maintenance() Maintenance {
	value, asked := v.Host.Asked(v1alpha1.ActionMaintenance)
	if !asked {
		return Maintenance{}
	}
	start := v.Now
	if v.In(v1alpha1.TaskMaintenance) && !v.Resuming() {
		start = v.Status.Task.StartedAt.Time
	}
	end, err := maintenanceEnd(value, start)
	if err == nil {
		end = end.Add(time.Second - 1).Truncate(time.Second)
		openEnded := namesNoEnd(value)
		expired := v.Reached(end) && !openEnded
		return Maintenance{Due: !expired, Expired: expired, End: end, OpenEnded: openEnded}
	}
	fault := reason.InvalidAction.Findingf("%s is %q, not a duration such as 2h or an RFC 3339 time", v1alpha1.ActionMaintenance, value)
	// A typo must not put a node that is being patched back in service.
	if v.At(v1alpha1.StepHold) && v.Status.Task.Deadline != nil {
		return Maintenance{Due: true, End: v.Status.Task.Deadline.Time, OpenEnded: true, Fault: fault}
	}
	return Maintenance{Fault: fault}
}

func namesNoEnd(value string) bool { return value == "" || value == "true" }

func maintenanceEnd(value string, start time.Time) (time.Time, error) {
	if namesNoEnd(value) {
		return start.Add(defaultMaintenance), nil
	}
	if d, err := time.ParseDuration(value); err == nil {
		return start.Add(d), nil
	}
	return time.Parse(time.RFC3339, value)
}

// Resuming reports whether the host is on its way back from maintenance.
func (v *View) Resuming() bool {
	return v.In(v1alpha1.TaskMaintenance) && !v.Untouched && !v.At(v1alpha1.StepSuspend) && !v.At(v1alpha1.StepHold)
}

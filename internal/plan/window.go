package plan

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // The images have no zone files.

	"github.com/casement-project/casement/api/v1alpha1"
)

// windowHorizon covers a weekly window that a change of the clocks skips once.
const windowHorizon = 15 * 24 * time.Hour

// InMaintenanceWindow says whether now is in a maintenance window and, if not, when the next one opens.
// With none it always is. A window that does not parse is never open.
func InMaintenanceWindow(windows []v1alpha1.Window, now time.Time) (open bool, next time.Time) {
	for _, spec := range windows {
		w, err := parseWindow(spec)
		if err != nil {
			continue
		}
		if w.isOpen(now) {
			return true, time.Time{}
		}
		if opens := w.nextOpening(now); next.IsZero() || !opens.IsZero() && opens.Before(next) {
			next = opens
		}
	}
	return len(windows) == 0, next
}

// window is read off the local clock, so an hour that daylight saving skips or repeats is skipped or repeated.
type window struct {
	days []string
	// start and end are clock readings, as time since midnight.
	start, end time.Duration
	zone       *time.Location
}

func parseWindow(spec v1alpha1.Window) (w window, err error) {
	w.days = spec.Days
	if w.start, err = parseClock(spec.Start); err != nil {
		return w, err
	}
	if w.end, err = parseClock(spec.End); err != nil {
		return w, err
	}
	if w.zone, err = time.LoadLocation(spec.TimeZone); err != nil || spec.TimeZone == "Local" {
		return w, fmt.Errorf("%q is not an IANA time zone such as Europe/Paris", spec.TimeZone)
	}
	return w, nil
}

func parseClock(text string) (time.Duration, error) {
	if text == "24:00" {
		return 24 * time.Hour, nil
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time on the 24-hour clock, such as 1:30 or 22:00", text)
	}
	return clockOf(t), nil
}

func clockOf(t time.Time) time.Duration {
	hour, minute, second := t.Clock()
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second
}

func (w window) opensOn(day time.Weekday) bool {
	return len(w.days) == 0 || slices.Contains(w.days, day.String()[:3])
}

func (w window) isOpen(at time.Time) bool {
	local := at.In(w.zone)
	clock, today := clockOf(local), local.Weekday()
	if w.start < w.end {
		return w.opensOn(today) && clock >= w.start && clock < w.end
	}
	yesterday := (today + 6) % 7
	return w.opensOn(today) && clock >= w.start || w.opensOn(yesterday) && clock < w.end
}

// nextOpening visits the only moments at which a window can open: when the clock reaches its start, and when the clock jumps.
func (w window) nextOpening(now time.Time) time.Time {
	for at := now.In(w.zone).Truncate(time.Second); at.Sub(now) < windowHorizon; {
		untilStart := w.start - clockOf(at)
		if untilStart <= 0 {
			untilStart += 24 * time.Hour
		}
		_, jump := at.ZoneBounds()
		if jump.After(at) && jump.Sub(at) < untilStart {
			at = jump
		} else {
			at = at.Add(untilStart)
		}
		if w.isOpen(at) {
			return at
		}
	}
	return time.Time{}
}

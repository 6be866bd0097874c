package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// How much of a history describe shows.
const (
	shownTasks  = 3
	shownSteps  = 16
	shownEvents = 5
)

// span is one step of a task. Its reason is the last that held it up.
type span struct {
	task, step, reason string
	from, to           time.Time
}

// episodes groups steps by task. Identifying a host belongs with the join that follows.
// A step that the history does not end lasts until now if the host is still in it, and is otherwise left out.
func episodes(events []*casementv1.Event, current *v1alpha1.Task, now time.Time) (all [][]span) {
	var open *span
	for _, e := range events {
		t, at := e.GetTransition(), e.GetTime().AsTime()
		if t == nil {
			continue
		}
		if open == nil || open.task != t.GetTask() || open.step != t.GetStep() {
			if open != nil {
				open.to = at
			}
			if t.GetTask() == "" {
				open = nil
				continue
			}
			if open == nil || open.task != t.GetTask() && open.task != string(v1alpha1.TaskIdentify) {
				all = append(all, nil)
			}
			steps := append(all[len(all)-1], span{task: t.GetTask(), step: t.GetStep(), from: at})
			all[len(all)-1], open = steps, &steps[len(steps)-1]
		}
		open.reason = cmp.Or(t.GetReason(), open.reason)
	}
	switch last := len(all) - 1; {
	case open == nil:
	case current != nil:
		open.to = now
	case len(all[last]) > 1:
		all[last] = all[last][:len(all[last])-1]
	default:
		all = all[:last]
	}
	return all
}

// History adds a bar for each step of the host's last tasks, and its last events.
func (p *Page) History(h *v1alpha1.WindowsHost, events []*casementv1.Event) {
	for _, steps := range last(episodes(events, h.Status.Task, p.Now), shownTasks) {
		p.Blank()
		p.timeline(steps)
	}
	// The bars already tell of steps that went well.
	notable := slices.DeleteFunc(slices.Clone(events), func(e *casementv1.Event) bool {
		t := e.GetTransition()
		return e.GetProgress() != nil || e.GetOutcome() != nil || t.GetTask() != "" && t.GetReason() == "" || e.GetCertificate().GetApproved()
	})
	if len(notable) > 0 {
		p.Blank()
		p.add(bold, "Last events")
	}
	for _, e := range last(notable, shownEvents) {
		p.add(plain, p.clip("  "+stamp(e.GetTime().AsTime())+gap+oneLine(e.GetSummary())))
	}
}

func last[T any](all []T, n int) []T { return all[max(len(all)-n, 0):] }

func (p *Page) timeline(steps []span) {
	end := steps[len(steps)-1]
	took := "took " + length(end.to.Sub(steps[0].from))
	if end.to.Equal(p.Now) {
		took = "under way for " + length(end.to.Sub(steps[0].from))
	}
	p.add(bold, fmt.Sprintf("%s, %s, %s", end.task, stamp(steps[0].from), took))
	if hidden := len(steps) - shownSteps; hidden > 0 {
		p.add(plain, fmt.Sprintf("  (%d earlier steps)", hidden))
		steps = steps[hidden:]
	}
	const label, figure = 10, 7
	note := 0
	for _, s := range steps {
		note = max(note, width(s.reason))
	}
	size := max(min(cmp.Or(p.Width, 80)-label-figure-note-5, 48), 8)
	total := max(end.to.Sub(steps[0].from), 1)
	cell := func(t time.Time) int { return int(float64(t.Sub(steps[0].from)) / float64(total) * float64(size)) }
	for _, s := range steps {
		from := min(cell(s.from), size-1)
		bar := p.bar(from, max(cell(s.to), from+1), size)
		p.add(plain, fmt.Sprintf("  %s%s%*s  %s", pad(s.step, label), bar, figure+1, length(s.to.Sub(s.from)), s.reason))
	}
}

func length(d time.Duration) string {
	if d = max(d, 0); d < 10*time.Second {
		return strings.Replace(fmt.Sprintf("%.1fs", d.Seconds()), ".0s", "s", 1)
	}
	return duration.HumanDuration(d)
}

func stamp(t time.Time) string { return t.Local().Format("Jan _2 15:04:05") }

// Event adds one event, and if asked, says whom it is about.
func (p *Page) Event(e *casementv1.Event, named bool) {
	about := cmp.Or(e.GetHost(), when(e.GetPool() != "", "pool/"+e.GetPool()), "cluster") + ": "
	p.Field(stamp(e.GetTime().AsTime())+gap, when(named, about)+cmp.Or(e.GetSummary(), "-"))
}

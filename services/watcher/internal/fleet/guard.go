package fleet

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

const (
	// guardWindow is the span within which removals count together.
	guardWindow = 10 * time.Minute
	// maxUnconfirmed caps the default share, which in a large fleet is many nodes.
	maxUnconfirmed = 10
)

// tally is how many nodes go, and how many there were.
type tally struct{ removed, size int }

// guardRemovals holds the removals that look like a slip, and records the others in their pools' statuses.
func guardRemovals(now time.Time, all []*pool) {
	guarded := slices.DeleteFunc(slices.Clone(all), (*pool).guardIsOff)
	from := oldestUnapproved(now, all).Add(-guardWindow)
	var fleet tally
	for _, p := range all {
		p.forgetRemovalsBefore(from)
	}
	for _, p := range guarded {
		t := p.tallySince(from)
		fleet.removed += t.removed
		fleet.size += t.size
	}
	for _, p := range all {
		p.approveRemovals(fleet)
	}
}

func (p *pool) approveRemovals(fleet tally) {
	waiting := p.unapproved()
	if len(waiting) == 0 {
		return
	}
	objection := p.objection(waiting, fleet)
	for _, m := range waiting {
		if m.task() != v1alpha1.TaskRemove && !m.confirmed() && !p.guardIsOff() {
			m.Wait = cmp.Or(replacedList(m), objection)
		}
		if !m.Wait.Found() {
			p.status.Removals = append(p.status.Removals, p.slot(m, v1alpha1.TaskRemove))
			p.approved[m.Name] = m
		}
	}
}

func replacedList(m member) reason.Finding {
	if _, replaced := m.Annotations[v1alpha1.AnnotationListReplaced]; !replaced {
		return reason.Finding{}
	}
	return reason.AwaitingConfirmation.Findingf("ConfigMap %s was made anew without this host, as from a backup", v1alpha1.InstancesConfigMap)
}

func (p *pool) guardIsOff() bool { return ptr.Deref(p.spec.Removal.MaxPercent, 0) == 100 }

// objection says why the waiting removals are too many, if they are.
func (p *pool) objection(waiting []member, fleet tally) reason.Finding {
	if own := p.tallySince(oldestUnapproved(p.now, []*pool{p}).Add(-guardWindow)); own.exceeds(p.spec.Removal) {
		return reason.AwaitingConfirmation.Findingf("%d of the pool's %d nodes would go within ten minutes", own.removed, own.size)
	}
	if edit := p.tallySince(editBegan(slices.MinFunc(waiting, byLeavingTime))); edit.size > 1 && edit.removed >= edit.size {
		return reason.AwaitingConfirmation.Findingf("all %d of the pool's nodes would go", edit.size)
	}
	if fleet.exceeds(p.spec.Removal) {
		return reason.AwaitingConfirmation.Findingf("%d of the %d nodes in all pools would go within ten minutes", fleet.removed, fleet.size)
	}
	return reason.Finding{}
}

func (t tally) exceeds(guard v1alpha1.Removal) bool {
	share := t.removed*3 > t.size || t.removed > maxUnconfirmed
	if guard.MaxPercent != nil {
		share = t.removed*100 > t.size*int(*guard.MaxPercent)
	}
	return share && t.removed > int(ptr.Deref(guard.MaxHosts, 2))
}

func byLeavingTime(a, b member) int { return editBegan(a).Compare(editBegan(b)) }

// editBegan is the start of the edit that removed a host, in the whole seconds that a status keeps.
func editBegan(m member) time.Time {
	since, _ := m.LeavingSince()
	if m.DeletionTimestamp != nil {
		since = since.Add(-applySlack) // kubectl deletes objects one by one.
	}
	return since.Truncate(time.Second)
}

// oldestUnapproved is where counting starts, so that time alone never confirms a removal that waits.
func oldestUnapproved(now time.Time, all []*pool) time.Time {
	oldest := now
	for _, p := range all {
		for _, m := range p.leaving {
			if since, _ := m.LeavingSince(); since.Before(oldest) && !p.isApproved(m) {
				oldest = since
			}
		}
	}
	return oldest
}

// tallySince counts the removals that ask for approval, and those approved since then.
func (p *pool) tallySince(from time.Time) tally {
	t := tally{removed: len(p.unapproved()), size: p.joined}
	for _, s := range p.status.Removals {
		if s.Since.Time.Before(from) {
			continue
		}
		t.removed++
		if _, present := p.approved[s.Host]; !present {
			t.size++
		}
	}
	return t
}

// approvedMembers returns, by name, the members whose removal is on record.
func approvedMembers(removals []v1alpha1.Slot, members []member) map[string]member {
	approved := map[string]member{}
	if len(removals) == 0 {
		return approved
	}
	recorded := sets.New[string]()
	for _, s := range removals {
		recorded.Insert(s.Host)
	}
	for _, m := range members {
		if recorded.Has(m.Name) {
			approved[m.Name] = m
		}
	}
	return approved
}

func (p *pool) forgetRemovalsBefore(from time.Time) {
	p.status.Removals = slices.DeleteFunc(p.status.Removals, func(s v1alpha1.Slot) bool {
		if m, present := p.approved[s.Host]; present {
			return !m.Leaving()
		}
		p.wakeAt(s.Since.Add(guardWindow + time.Nanosecond))
		return s.Since.Time.Before(from)
	})
}

// unapproved returns the leaving hosts that have a Node to lose, and that nothing else holds.
func (p *pool) unapproved() []member {
	return slices.DeleteFunc(slices.Clone(p.leaving), func(m member) bool { return m.Node == nil || m.Wait.Found() || p.isApproved(m) })
}

func (p *pool) isApproved(m member) bool {
	_, approved := p.approved[m.Name]
	return approved
}

func (p *pool) wakeAt(t time.Time) {
	if t.After(p.now) && (p.wake.IsZero() || t.Before(p.wake)) {
		p.wake = t
	}
}

package fleet

import (
	"cmp"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// applySlack covers one kubectl apply --prune, which creates before it deletes.
// A ConfigMap edit needs none: all its changes carry one time.
const applySlack = 10 * time.Second

// holdForUnidentified keeps a leaving host while an entry that came with or after its deletion may be the same machine.
func holdForUnidentified(w World, members []member) {
	var unknown []member
	for _, m := range members {
		if !m.accepted() && m.Status.Facts == nil && !m.Leaving() && !m.RemovedByOwner() {
			unknown = append(unknown, m)
		}
	}
	for _, m := range members {
		since, leaving := m.LeavingSince()
		if !leaving || !m.accepted() || m.confirmed() {
			continue
		}
		var names []string
		for _, u := range unknown {
			listed, exact := annotatedTime(u.WindowsHost, v1alpha1.AnnotationListedAt)
			if !exact || m.DeletionTimestamp != nil {
				listed = u.CreationTimestamp.Add(applySlack)
			}
			// An earlier entry counts until its first probe ends: people add the new address, then delete the old.
			if !listed.Before(since) || u.Status.Reason == "" {
				names = append(names, u.Name)
			}
		}
		switch {
		case len(names) > 0:
			m.Wait = reason.AwaitingIdentification.Findingf("the node stays until %s, which may be the same machine, is identified", list(names))
		case w.Unsettled:
			m.Wait = reason.AwaitingIdentification.Findingf("the node stays until every new entry has a WindowsHost")
		}
	}
}

func (m member) confirmed() bool {
	_, confirmed := m.Asked(v1alpha1.ActionConfirmRemoval)
	_, abandoned := m.Asked(v1alpha1.ActionAbandon)
	return confirmed || abandoned
}

func leavingMembers(members []member) []member {
	var leaving []member
	for _, m := range members {
		if m.Leaving() && m.accepted() && !m.HandOver && !m.Forget && !m.RemovedByOwner() {
			leaving = append(leaving, m)
		}
	}
	return leaving
}

// evaluateRemovals applies the removals' own budget to those that the guard has let through.
func (p *pool) evaluateRemovals() {
	active := 0
	for _, m := range p.leaving {
		// One that is stuck on a node that is down anyway holds up no other.
		if m.task() == v1alpha1.TaskRemove && (m.Status.Retry == nil || nodes.Ready(m.Node)) {
			active++
		}
	}
	for _, m := range p.leaving {
		if m.Wait.Found() {
			continue
		}
		if m.task() != v1alpha1.TaskRemove && m.Node != nil {
			if active >= int(cmp.Or(p.spec.Removal.MaxConcurrent, 5)) {
				m.Wait = reason.AwaitingSlot.Findingf("other hosts are being removed")
				continue
			}
			active++
		}
		m.MayRemove = true
	}
}

package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle/steps"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// preempt says what comes before any task or trigger, most pressing first.
func preempt(v *hostview.View) (steps.Directive, bool) {
	for _, check := range []func(*hostview.View) (steps.Directive, bool){
		nothingToRemove,
		heldByAnotherEntry,
		poolMissing,
		migration.Preempt,
		ownersNodeDeleted,
		removal,
	} {
		if d, ok := check(v); ok {
			return d, true
		}
	}
	return steps.Directive{}, false
}

// nothingToRemove deletes a leaving WindowsHost whose machine and Node are not Casement's to remove.
func nothingToRemove(v *hostview.View) (steps.Directive, bool) {
	d := steps.Directive{Result: steps.Result{Cancel: true, DeleteHost: true}}
	s := v.Status
	switch {
	case !v.Host.Leaving():
		return d, false
	case v.Host.RemovedByOwner() || v.Fleet.Forget:
		return d, true
	case v.Fleet.HandOver:
		return steps.Freeze(reason.Finding{}), true
	case s.HostID != "":
		return d, false
	case v.Node == nil || v.Fleet.Refusal.Found() || s.Facts != nil && !nodes.BelongsTo(v.Node, s.Facts.HostID):
		return d, true
	}
	// The status was lost but the entry has a Node: identify the machine, and then remove it properly.
	d.Result = steps.DeleteNodeAndHost(v)
	d.Cancel = true
	return d, v.Asked(v1alpha1.ActionAbandon)
}

func heldByAnotherEntry(v *hostview.View) (steps.Directive, bool) {
	return steps.Directive{Forget: true}, v.Fleet.Forget && v.Status.HostID != ""
}

func poolMissing(v *hostview.View) (steps.Directive, bool) {
	if v.Pool != nil {
		// After a task under its old pool, the fleet pass must first count the host in its new one.
		return steps.Directive{}, v.Status.Task == nil && v.Pool.Pool.Name != v.Host.PoolName()
	}
	why := reason.PoolMissing.Findingf("there is no WindowsPool named %s", v.Host.PoolName())
	if d, ok := steps.GiveBackFrozen(v, why); ok {
		return d, true
	}
	return steps.Freeze(why), true
}

// ownersNodeDeleted leaves alone an owner's machine whose Node was deleted.
// As on Linux, it is not deleted, joined again or reconfigured.
func ownersNodeDeleted(v *hostview.View) (steps.Directive, bool) {
	if !v.OwnerNodeGone {
		return steps.Directive{}, false
	}
	d := steps.Freeze(ownerNodeMissing(v, v.Host.Owner().Node))
	d.End = v.Status.Task != nil
	d.Record = func(s *v1alpha1.HostStatus) {
		s.Retry = nil
		s.Deferred = nil
		s.Join = nil
	}
	return d, true
}

func ownerNodeMissing(v *hostview.View, node string) reason.Finding {
	return reason.MachineNodeMissing.Findingf("node %s was deleted; as for any %s, nothing is done about it", node, v.Host.Owner().Kind)
}

func removal(v *hostview.View) (steps.Directive, bool) {
	d := steps.Directive{Start: &steps.Start{Kind: v1alpha1.TaskRemove}}
	d.Record = func(s *v1alpha1.HostStatus) {
		s.Join = nil
		s.Deferred = nil
	}
	return d, v.Fleet.MayRemove && !v.In(v1alpha1.TaskRemove)
}

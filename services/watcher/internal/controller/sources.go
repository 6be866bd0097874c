package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/source"
)

// SourceDirect is the name of the source for hosts with no v1alpha1.LabelSource.
const SourceDirect = ""

// sourceState is what the fleet pass needs of a source.
type sourceState struct {
	source.Report
	// unlisting holds the hosts of an edit that is still being written. The removal guard must count them all or none.
	unlisting map[string]bool
}

func (c *Controller) reconcileSource(ctx context.Context, key Key) {
	if c.Sources[key.Name] == nil {
		return
	}
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	report, err := c.Sources[key.Name].Sync(limited, c.Now())
	if err != nil {
		c.failed(ctx, key, err)
	} else {
		c.writes.forget(key)
	}
	c.wakeAt(key, report.Wake)

	state := sourceState{Report: report}
	state.Changes = nil
	wanted := map[Key]write{}
	for _, change := range report.Changes {
		entry := Key{KindEntry, key.Name + "/" + change.After.Name}
		wanted[entry] = c.writeEntry(change)
		c.noteChange(&state, change, c.writes.failure(entry))
	}
	c.setSource(key.Name, state)
	c.want(key, wanted)
}

// noteChange records what a change means for the fleet until it is written.
func (c *Controller) noteChange(state *sourceState, change source.Change, last failure) {
	failed := last.err != nil && !isLostRace(last.err)
	state.Unsettled = state.Unsettled || change.Lists() || change.Unlists() && failed
	if change.Unlists() && !failed {
		if state.unlisting == nil {
			state.unlisting = map[string]bool{}
		}
		state.unlisting[change.After.Name] = true
	}
	if pool := change.After.PoolName(); last.refused(c.Now()) && !state.Notices[pool].Found() {
		if state.Notices == nil {
			state.Notices = map[string]reason.Finding{}
		}
		state.Notices[pool] = reason.WriteRefused.Findingf("cannot %v", last.err)
	}
}

func (c *Controller) setSource(name string, state sourceState) {
	c.deciding.Lock()
	defer c.deciding.Unlock()
	before, reported := c.sources[name]
	if state.unlisting != nil {
		maps.Copy(state.unlisting, before.unlisting)
	}
	c.sources[name] = state
	if !reported || !reflect.DeepEqual(before, state) {
		c.queueFullPass()
	}
}

// writeEntry passes over a change that an earlier write has outdated.
func (c *Controller) writeEntry(change source.Change) write {
	return func(ctx context.Context) error {
		if current := c.Hosts.Get(change.After.Name); !sameVersion(current, change.Before) {
			return nil
		}
		return change.Apply(ctx, c.Hosts)
	}
}

func sameVersion(a, b *v1alpha1.WindowsHost) bool {
	return a == b || a != nil && b != nil && a.ResourceVersion == b.ResourceVersion
}

// hideUnconfirmedRemovals shows the fleet pass as staying each host whose removal is not an order yet.
func (c *Controller) hideUnconfirmedRemovals(hosts map[string]*v1alpha1.WindowsHost) {
	for _, state := range c.sources {
		for name := range state.unlisting {
			if h := hosts[name]; h != nil && h.Leaving() {
				hosts[name] = h.DeepCopy()
				delete(hosts[name].Annotations, v1alpha1.AnnotationUnlistedAt)
			}
		}
	}
	for name, h := range hosts {
		switch {
		case h.DeletionTimestamp == nil:
		case !controllerutil.ContainsFinalizer(h, v1alpha1.Finalizer):
			delete(hosts, name) // Casement is done with it.
		case !c.sources[SourceDirect].Deleted[h.UID]:
			hosts[name] = h.DeepCopy()
			hosts[name].DeletionTimestamp = nil
		}
	}
}

// mergedReport is what all sources say, apart from their faults.
func (c *Controller) mergedReport() source.Report {
	all := source.Report{Notices: map[string]reason.Finding{}}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(c.sources))) {
		state := c.sources[name]
		all.Unsettled = all.Unsettled || state.Unsettled
		all.Stuck = append(all.Stuck, state.Stuck...)
		maps.Copy(all.Notices, state.Notices)
	}
	return all
}

package controller

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestWhichDecisionsReserveASlotOrAName(t *testing.T) {
	in := func(kind v1alpha1.TaskKind) v1alpha1.HostStatus {
		return v1alpha1.HostStatus{HostID: "id", Task: &v1alpha1.Task{Kind: kind}}
	}
	idle, displaced := v1alpha1.HostStatus{HostID: "id"}, in(v1alpha1.TaskRemove)
	displaced.Reason = reason.AwaitingSlot
	for name, c := range map[string]struct {
		before, after v1alpha1.HostStatus
		inherits      *v1alpha1.WindowsHost
		want          bool
	}{
		"a host is accepted":    {after: idle, want: true},
		"a host is handed over": {after: idle, inherits: &v1alpha1.WindowsHost{}},
		"an upgrade begins":     {before: idle, after: in(v1alpha1.TaskUpgrade), want: true},
		"an upgrade goes on":    {before: in(v1alpha1.TaskUpgrade), after: in(v1alpha1.TaskRollback)},
		"an upgrade ends":       {before: in(v1alpha1.TaskUpgrade), after: idle},
		"a removal begins":      {before: idle, after: in(v1alpha1.TaskRemove), want: true},
		"a removal goes on":     {before: in(v1alpha1.TaskRemove), after: in(v1alpha1.TaskRemove)},
		"a removal tries again": {before: displaced, after: in(v1alpha1.TaskRemove), want: true},
		"a join begins":         {before: idle, after: in(v1alpha1.TaskJoin)},
	} {
		if got := takesSlotOrName(&c.before, &c.after, &hostview.FleetResult{Inherits: c.inherits, MayRemove: true}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

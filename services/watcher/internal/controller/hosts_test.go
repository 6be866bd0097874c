package controller

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

func TestWhichDecisionsReserveASlotOrAName(t *testing.T) {
	in := func(kind v1alpha1.TaskKind) v1alpha1.HostStatus {
		return v1alpha1.HostStatus{HostID: "id", Task: &v1alpha1.Task{Kind: kind}}
	}
	idle := v1alpha1.HostStatus{HostID: "id"}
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
		"a join begins":         {before: idle, after: in(v1alpha1.TaskJoin)},
	} {
		if got := takesSlotOrName(&c.before, &c.after, &hostview.FleetResult{Inherits: c.inherits}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestASlotIsReservedWhileItsWriteHangsAndOtherWritesGoOn(t *testing.T) {
	ended := make(chan struct{}, 2)
	w := newWriter(func() { ended <- struct{}{} })
	go w.run(t.Context())
	host := &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{UID: "slow"}}
	began := time.Now()
	holdsSlot := func(now time.Time) bool {
		rd := &round{now: now}
		rd.pending, rd.failedWrites = w.snapshot()
		return rd.withReservations(map[string]*v1alpha1.WindowsHost{"slow": host})[0].Status.Task != nil
	}

	answer := make(chan error)
	upgrading := &v1alpha1.HostStatus{Task: &v1alpha1.Task{Kind: v1alpha1.TaskUpgrade}}
	w.add(hostKey(host), write{status: upgrading, run: func(context.Context) error { return <-answer }})
	w.add("other", write{run: func(context.Context) error { return nil }})
	<-ended
	if !holdsSlot(began) {
		t.Error("the slot is free while its write is under way")
	}
	answer <- errors.New("the API server is away")
	<-ended
	if !holdsSlot(began.Add(watchLag)) {
		t.Error("the slot is free before the watch could show a write whose answer was lost")
	}
	if holdsSlot(time.Now().Add(watchLag + maxWriteBackoff)) {
		t.Error("the slot stays taken after the write has failed")
	}
}

func TestAPanicAboutOneHostBecomesItsReason(t *testing.T) {
	// No release stores a task past its probe without facts.
	task := &v1alpha1.Task{Kind: v1alpha1.TaskJoin, Step: v1alpha1.StepStage}
	d := decide(hostview.Input{
		Host:  &v1alpha1.WindowsHost{Status: v1alpha1.HostStatus{HostID: "id", Task: task}},
		Pools: map[string]*pools.Target{v1alpha1.DefaultPool: {Pool: &v1alpha1.WindowsPool{}}},
		Fleet: &hostview.FleetResult{},
	}, slog.New(slog.DiscardHandler))
	if d.Status.Reason != reason.InternalError || *d.Status.Task != *task || d.Node != nil {
		t.Errorf("got %+v", d)
	}
}

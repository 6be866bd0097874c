package controller

import (
	"log/slog"
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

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

func TestAFleetPassGoesRoundTheHostThatItPanicsOn(t *testing.T) {
	host := func(name string, wants v1alpha1.TaskKind) *v1alpha1.WindowsHost {
		status := v1alpha1.HostStatus{HostID: name, NodeName: name, Wants: wants}
		return &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
	}
	var evaluated []*v1alpha1.WindowsHost
	evaluate := func(w fleet.World) fleet.Result {
		for _, h := range w.Hosts {
			if h.Status.Wants == "odd" {
				panic("no such task")
			}
		}
		evaluated = w.Hosts
		return fleet.Evaluate(w)
	}
	result, panics := evaluateAroundPanics(fleet.World{Hosts: []*v1alpha1.WindowsHost{host("good", ""), host("bad", "odd")}}, evaluate)
	if !maps.Equal(panics, map[string]string{"bad": "no such task"}) || result.Hosts["good"] == nil {
		t.Errorf("got the panics %v and the results %v", panics, result.Hosts)
	}
	if len(evaluated) != 2 || evaluated[1].Status.NodeName != "bad" {
		t.Error("the host has lost its node name")
	}
}

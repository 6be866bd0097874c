package controller

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
)

// A panic about one host becomes that host's reason. Otherwise one odd status would end each leader in turn.

// catch returns empty strings if f does not panic.
func catch(f func()) (cause, stack string) {
	defer func() {
		if value := recover(); value != nil {
			cause, stack = fmt.Sprint(value), string(debug.Stack())
		}
	}()
	f()
	return "", ""
}

func panicFinding(cause string) reason.Finding {
	return reason.InternalError.Findingf("the watcher cannot decide this host's next step: %s", cause)
}

func decide(in hostview.Input, log *slog.Logger) (d lifecycle.Decision) {
	cause, stack := catch(func() { d = lifecycle.Next(in) })
	if cause == "" {
		return d
	}
	d = onlyReason(in.Host, panicFinding(cause), in.Now)
	if in.Host.Status.Message != d.Status.Message {
		log.Error("panic while deciding for a host", "host", in.Host.Name, "cause", cause, "stack", stack)
	}
	return d
}

// evaluateAroundPanics finds the hosts that the fleet pass panics on by trying each alone, and returns them with the cause.
// They keep their names, and a node of theirs that is out of service still counts.
func evaluateAroundPanics(w fleet.World, evaluate func(fleet.World) fleet.Result) (result fleet.Result, panics map[string]string) {
	if cause, _ := catch(func() { result = evaluate(w) }); cause == "" {
		return result, nil
	}
	panics = map[string]string{}
	w.Hosts = slices.Clone(w.Hosts)
	for i, h := range w.Hosts {
		alone := w
		alone.Hosts = []*v1alpha1.WindowsHost{h}
		alone.Nodes = map[string]*corev1.Node{}
		if n := w.Nodes[h.Status.NodeName]; n != nil {
			alone.Nodes[n.Name] = n
		}
		if cause, _ := catch(func() { evaluate(alone) }); cause != "" {
			panics[h.Name] = cause
			bare := *h
			bare.Status = v1alpha1.HostStatus{HostID: h.Status.HostID, NodeName: h.Status.NodeName, Revision: h.Status.Revision}
			w.Hosts[i] = &bare
		}
	}
	return evaluate(w), panics
}

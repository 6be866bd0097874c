package lifecycle

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle/steps"
)

// queued returns the operation that an idle host has once these are wanted, as its ID and verb.
func queued(edit func(*hostview.View), wanted ...steps.Operation) string {
	v := hostview.New(hostview.Input{
		Now: time.Now(), Host: new(v1alpha1.WindowsHost), Fleet: new(hostview.FleetResult), NewID: func() string { return "new" },
	})
	edit(v)
	(&runner{view: v}).queueOperation(steps.Result{Operations: wanted})
	if op := v.Status.Operation; op != nil {
		return op.ID + " " + string(op.Verb)
	}
	return "none"
}

var (
	stageA     = steps.Operation{Verb: v1alpha1.VerbStage, Revision: "a"}
	stageB     = steps.Operation{Verb: v1alpha1.VerbStage, Revision: "b"}
	liveChange = steps.Operation{Verb: v1alpha1.VerbActivate, Revision: "current"}
)

func TestWhatABackoffHoldsBack(t *testing.T) {
	for name, c := range map[string]struct {
		failed steps.Operation
		code   reason.Code
		first  steps.Operation
		want   string
	}{
		"a wrong URL, and staging":             {stageA, reason.PayloadUnavailable, stageA, "none"},
		"a wrong URL, and a probe":             {stageA, reason.PayloadUnavailable, probe, "new Probe"},
		"a wrong URL, and a live change":       {stageA, reason.PayloadUnavailable, liveChange, "new Activate"},
		"a failed live change, and a probe":    {liveChange, reason.AgentFailed, probe, "new Probe"},
		"a failed live change, and staging":    {liveChange, reason.AgentFailed, stageA, "none"},
		"a failed probe, and a live change":    {probe, reason.AgentFailed, liveChange, "none"},
		"a host that is off, and a probe":      {stageA, reason.Unreachable, probe, "none"},
		"a failed rotation, and another probe": {probe, reason.KeyRotationFailed, probe, "none"},
	} {
		backsOff := func(v *hostview.View) {
			at := metav1.NewMicroTime(v.Now.Add(time.Minute))
			v.Status.Retry = &v1alpha1.Retry{Verb: c.failed.Verb, Reason: c.code, At: at, Inputs: v.RetryInputs()}
		}
		if got := queued(backsOff, c.first, c.failed); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhenADownloadIsCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		blocked string
		wanted  []steps.Operation
		want    string
	}{
		"it is still wanted":       {"slow", []steps.Operation{stageA}, "old Stage"},
		"the pool is corrected":    {"slow", []steps.Operation{stageB}, "new Stage"},
		"the pool is reverted":     {"slow", nil, "none"},
		"a live change is wanted":  {"slow", []steps.Operation{liveChange, stageA}, "new Activate"},
		"the host is being staged": {"", []steps.Operation{stageB}, "old Stage"},
	} {
		stages := func(v *hostview.View) {
			v.Blocked = c.blocked
			v.Status.Operation = &v1alpha1.Operation{ID: "old", Verb: stageA.Verb, Revision: stageA.Revision, ClaimedAt: new(metav1.Now())}
		}
		if got := queued(stages, c.wanted...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

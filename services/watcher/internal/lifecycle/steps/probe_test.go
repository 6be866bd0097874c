package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestProbe(t *testing.T) {
	check(t, Probe, table{
		"at first":        {nil, "run Probe"},
		"the host is off": {given(failed(v1alpha1.VerbProbe, reason.Unreachable, 1)), "run Probe"},
		"it has answered": {given(succeeded(v1alpha1.VerbProbe)), "done"},
	})
}

func TestProbeNewHost(t *testing.T) {
	check(t, ProbeNewHost, table{
		"at first":                      {nil, "run Probe"},
		"still refused":                 {given(refused(reason.Duplicate)), "run Probe Duplicate"},
		"it has answered":               {given(succeeded(v1alpha1.VerbProbe)), "done"},
		"the pool never had a revision": {given(invalidPool, func(v *hostview.View) { v.Pool.Revision = nil }), "wait PoolInvalid"},
	})
}

func TestTheCheckOfACordonedHostGetsADeadlineOnceItHasAnswered(t *testing.T) {
	if s := recorded(ProbeCordonedHost, overdue, succeeded(v1alpha1.VerbProbe)); !s.Task.Deadline.After(now.Add(5 * time.Minute)) {
		t.Errorf("the deadline is %v", s.Task.Deadline)
	}
}

package modeltest

import (
	"strings"
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func (w *world) poolShows(code reason.Code, words string) {
	w.t.Helper()
	if s := w.pool().Status; s.Reason != code || !strings.Contains(s.Message, words) {
		w.fatalf("the pool shows %q: %s; want %s with %q", s.Reason, s.Message, code, words)
	}
}

func TestAKubeletThatTellsItsVersionOnlyByRunningGetsNoFurtherThanTheCanary(t *testing.T) {
	for version, words := range map[string]string{"v1.36.0": "newer than the API server", "v1.31.0": "more than 3 minor versions behind"} {
		t.Run(version, func(t *testing.T) {
			w := joined(t, 2)
			w.release(version)
			w.pass(time.Hour)
			w.shows(w.machines[0].dnsName(), reason.RolledBack)
			w.poolShows(reason.RolloutHalted, words)
			w.unharmed(w.machines[1])
			w.release("v1.35.1")
			w.settle()
		})
	}
}

func TestANewNodeWhoseKubeletIsTooNewIsNotPutInService(t *testing.T) {
	w := joined(t, 0)
	w.release("v1.36.0")
	m := w.addMachine("win-1")
	w.list(m)
	w.pass(time.Hour)
	w.shows(m.dnsName(), reason.KubeletVersionSkew)
	if w.pods[m.name] {
		w.fatalf("the node runs a workload")
	}
	w.release("v1.35.1")
	w.settle()
}

func TestAKubeletThatTheControlPlaneLeavesBehindShowsOnThePool(t *testing.T) {
	w := joined(t, 1)
	w.release("v1.32.0")
	w.settle()
	w.cluster.Version = "v1.36.0"
	w.pass(time.Minute)
	w.poolShows(reason.KubeletVersionSkew, "on node win-1, kubelet v1.32.0")
	w.release("v1.36.0")
	w.settle()
	w.poolShows("", "")
}

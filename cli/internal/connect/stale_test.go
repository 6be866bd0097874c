package connect

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStatusIsCurrentOnlyWhileAWatcherLeads(t *testing.T) {
	now := time.Now()
	lease := func(holder string, age time.Duration) coordinationv1.LeaseSpec {
		renewed := metav1.NewMicroTime(now.Add(-age))
		return coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &renewed}
	}
	for name, c := range map[string]struct {
		lease   coordinationv1.LeaseSpec
		answers bool
		want    string
	}{
		"a leader that cannot be reached":   {lease("a", 2*time.Second), false, ""},
		"a leader that died":                {lease("a", 5*time.Hour), false, "for 5h"},
		"a leader that has just stopped":    {lease("", 0), false, "for 0s"},
		"a change of leader":                {lease("a", 20*time.Second), true, ""},
		"replicas that answer and not lead": {lease("a", 10*time.Minute), true, "for 10m"},
		"no Lease to read, and an answer":   {coordinationv1.LeaseSpec{}, true, ""},
		"no Lease to read, and no answer":   {coordinationv1.LeaseSpec{}, false, "may be out of date"},
	} {
		if got := judgeLease(c.lease, c.answers, now); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

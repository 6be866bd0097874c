package metrics

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

var now = time.Unix(1_800_000_000, 0)

func ago(seconds time.Duration) *metav1.Time {
	return new(metav1.NewTime(now.Add(-seconds * time.Second)))
}

type rig struct {
	*Metrics
	t        testing.TB
	registry *prometheus.Registry
}

func newRig(t testing.TB) rig {
	registry := prometheus.NewPedanticRegistry()
	m, err := New(registry)
	if err != nil {
		t.Fatal(err)
	}
	m.now = func() time.Time { return now }
	return rig{m, t, registry}
}

func (r rig) show(hosts ...*v1alpha1.WindowsHost) {
	all := map[string]*v1alpha1.WindowsHost{}
	for _, h := range hosts {
		all[h.Name] = h
	}
	r.Show(roundOf(all, nil))
}

func roundOf(hosts map[string]*v1alpha1.WindowsHost, pools map[string]*v1alpha1.WindowsPool) *Round {
	return &Round{
		Began: now, Ended: now, Errors: func() int { return 0 },
		Hosts: func() map[string]*v1alpha1.WindowsHost { return hosts },
		Pools: func() map[string]*v1alpha1.WindowsPool { return pools },
	}
}

// series maps each series with a prefix to its value, or to a histogram's sum. Label values are in the order of their names.
func (r rig) series(prefix string) map[string]float64 {
	families, err := r.registry.Gather()
	if err != nil {
		r.t.Fatal(err)
	}
	all := map[string]float64{}
	for _, family := range families {
		name, wanted := strings.CutPrefix(family.GetName(), "casement_"+prefix)
		if !wanted {
			continue
		}
		for _, m := range family.GetMetric() {
			key := name
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			all[key] = m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
		}
	}
	return all
}

func (r rig) want(prefix string, want map[string]float64) {
	r.t.Helper()
	if got := r.series(prefix); !maps.Equal(got, want) {
		r.t.Errorf("casement_%s:\ngot  %v\nwant %v", prefix, got, want)
	}
}

func settled(name string) *v1alpha1.WindowsHost {
	return &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.HostStatus{
		Phase: v1alpha1.PhaseReady, Since: ago(90), HostID: "id", NodeName: "node-" + name,
		Facts: &v1alpha1.Facts{CertificateIssued: ago(500), CertificateExpires: ago(-1000)},
	}}
}

func TestASettledHostHasThreeSeriesAndARemovedOneNone(t *testing.T) {
	r := newRig(t)
	r.show(settled("a"), settled("b"))
	r.show(settled("a"))
	r.want("host_", map[string]float64{
		"phase_seconds a node-a Ready default default":   90,
		"certificate_expiry_timestamp_seconds a default": 1_800_001_000,
		"certificate_lifetime_seconds a default":         1500,
	})
}

func TestALostHostShowsItsReasonItsStepAndWhyItIsOutOfReach(t *testing.T) {
	r, h := newRig(t), settled("a")
	s := &h.Status
	s.Phase, s.Reason, s.ReasonSince, s.Facts = v1alpha1.PhaseUpgrading, reason.RebootTimeout, ago(20), nil
	s.Task = &v1alpha1.Task{Kind: v1alpha1.TaskUpgrade, Step: v1alpha1.StepAwaitBoot, StepStartedAt: metav1.MicroTime(*ago(70))}
	s.Retry = &v1alpha1.Retry{Reason: reason.Unreachable}
	s.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReachable, Status: metav1.ConditionFalse, LastTransitionTime: *ago(60)}}
	r.show(h)
	r.want("host_", map[string]float64{
		"phase_seconds a node-a Upgrading default default":       90,
		"reason_seconds stuck a Upgrading default RebootTimeout": 20,
		"step_seconds a default AwaitBoot Upgrade":               70,
		"unreachable_seconds a Upgrading default Unreachable":    60,
	})
}

func TestAHostWithNoStatusIsPendingSinceItsCreation(t *testing.T) {
	r := newRig(t)
	r.show(&v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: "a", CreationTimestamp: *ago(7)}})
	r.want("host_", map[string]float64{"phase_seconds a  Pending default default": 7})
}

func TestAPoolShowsItsRollout(t *testing.T) {
	r := newRig(t)
	r.Show(roundOf(nil, map[string]*v1alpha1.WindowsPool{"p": {ObjectMeta: metav1.ObjectMeta{Name: "p"}, Status: v1alpha1.PoolStatus{
		Revision: "r1", KubeletVersion: "v1.34.3", Reason: reason.PoolInvalid, Hosts: 9, Updated: 4, Unavailable: 3, Failed: 2,
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionHalted, Status: metav1.ConditionTrue}, {Type: v1alpha1.ConditionValid, Status: metav1.ConditionFalse},
		},
	}}}))
	r.want("pool_", map[string]float64{
		"info v1.34.3 p PoolInvalid r1": 1, "hosts p": 9, "updated_hosts p": 4, "unavailable_hosts p": 3, "failed_hosts p": 2, "halted p": 1, "valid p": 0,
	})
}

func TestJobsAreCountedByTheQueueOfTheirWorker(t *testing.T) {
	r := newRig(t)
	var hosts []*v1alpha1.WindowsHost
	for i, op := range []*v1alpha1.Operation{
		nil,
		{Verb: v1alpha1.VerbStage, CreatedAt: *ago(5)},
		{Verb: v1alpha1.VerbProbe, CreatedAt: *ago(30)},
		{Verb: v1alpha1.VerbStage, CreatedAt: *ago(99), ClaimedAt: ago(1)},
		{Verb: v1alpha1.VerbDrain, CreatedAt: *ago(8)},
	} {
		h := settled(fmt.Sprint(i))
		h.Spec.Site, h.Status.Operation = "far", op
		hosts = append(hosts, h)
	}
	r.show(hosts...)
	r.want("queue_", map[string]float64{
		"waiting_jobs configurator-far": 2, "running_jobs configurator-far": 1, "oldest_job_seconds configurator-far": 30,
		"waiting_jobs configurator-default": 0, "running_jobs configurator-default": 0, "oldest_job_seconds configurator-default": 0,
		"waiting_jobs drainer": 1, "running_jobs drainer": 0, "oldest_job_seconds drainer": 8,
	})
}

func TestOnlyTheLeaderShowsTheFleet(t *testing.T) {
	r := newRig(t)
	follower := map[string]float64{"watcher_leader": 0, "watcher_round_duration_seconds": 0}
	r.want("", follower)
	r.show(settled("a"))
	r.want("watcher_", map[string]float64{"leader": 1, "round_age_seconds": 0, "round_errors": 0, "round_duration_seconds": 0})
	r.StepDown()
	r.want("", follower)
}

func TestEachStepAndTaskIsTimedOnceWhenItEnds(t *testing.T) {
	r := newRig(t)
	at := func(step v1alpha1.Step, began time.Duration) *v1alpha1.Task {
		return &v1alpha1.Task{Kind: v1alpha1.TaskJoin, Step: step, StartedAt: metav1.MicroTime(*ago(50)), StepStartedAt: metav1.MicroTime(*ago(began))}
	}
	stage, verify := at(v1alpha1.StepStage, 40), at(v1alpha1.StepVerify, 3)
	r.Moved(nil, stage)
	r.Moved(stage, stage)
	r.Moved(stage, verify)
	r.want("task_", map[string]float64{})
	r.Moved(verify, nil)
	r.want("step_", map[string]float64{"duration_seconds Stage Join": 40, "duration_seconds Verify Join": 3})
	r.want("task_", map[string]float64{"duration_seconds Join": 50})
}

func BenchmarkScrapeOfFiveThousandHosts(b *testing.B) {
	r, hosts := newRig(b), make([]*v1alpha1.WindowsHost, 5000)
	for i := range hosts {
		hosts[i] = settled(fmt.Sprintf("win-%d.example.com", i))
	}
	r.show(hosts...)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}

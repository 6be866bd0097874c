package prober

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/hostfacts"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/pools"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

const interval = 10 * time.Minute

// rig is a prober whose jobs all end alike. It needs synctest's clock.
type rig struct {
	Prober
	hosts   map[string]*v1alpha1.WindowsHost
	view    revisions.View
	outcome *casementv1.Outcome
	err     error
	probes  atomic.Int32
	wanted  atomic.Int32
	// work, if set, is what a job does before it ends.
	work func(site string, claimed func())
}

func newRig() *rig {
	r := &rig{
		hosts:   map[string]*v1alpha1.WindowsHost{},
		view:    revisions.View{Pools: map[string]*pools.Target{v1alpha1.DefaultPool: {Pool: &v1alpha1.WindowsPool{}}}},
		outcome: &casementv1.Outcome{Facts: &casementv1.Facts{Healthy: true}},
	}
	r.Prober = Prober{Jobs: r, Interval: interval, Stale: cache.NewSignal(), WantProbe: func(*v1alpha1.WindowsHost) { r.wanted.Add(1) }}
	return r
}

func (r *rig) Probe(_ context.Context, _, site string, _ *casementv1.HostAssignment, claimed func()) (*casementv1.Outcome, error) {
	r.probes.Add(1)
	if r.work != nil {
		r.work(site, claimed)
	}
	return r.outcome, r.err
}

func (r *rig) add(name, site string) *v1alpha1.WindowsHost {
	r.hosts[name] = &v1alpha1.WindowsHost{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       v1alpha1.HostSpec{Site: site},
		Status:     v1alpha1.HostStatus{HostID: name, Facts: hostfacts.From(r.outcome)},
	}
	return r.hosts[name]
}

// roundAfter returns how many probes a round starts after this pause.
func (r *rig) roundAfter(t *testing.T, pause time.Duration) int32 {
	time.Sleep(pause)
	r.Start(t.Context(), r.hosts, &r.view, time.Now())
	r.Wait()
	return r.probes.Swap(0)
}

// firstProbes has a new leader meet the hosts, and returns how many it probes at once when all are due.
func (r *rig) firstProbes(t *testing.T) int32 {
	r.track(r.hosts, time.Now())
	return r.roundAfter(t, 5*time.Second)
}

func TestWhenAHostIsProbedNext(t *testing.T) {
	const never = time.Duration(-1)
	type host = v1alpha1.WindowsHost
	newKeys := map[string]string{v1alpha1.PrivateKeyField: "new"}
	ssh := func(r *rig) *v1alpha1.SSH { return &r.view.Pools[v1alpha1.DefaultPool].Pool.Spec.SSH }
	newKey := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "2"}}
	for name, c := range map[string]struct {
		edit func(*rig, *host)
		want time.Duration
	}{
		"settled":            {func(*rig, *host) {}, interval},
		"unhealthy":          {func(_ *rig, h *host) { h.Status.Facts.Healthy = false }, shortInterval},
		"not Ready":          {func(_ *rig, h *host) { h.Status.Phase = v1alpha1.PhaseNotReady }, shortInterval},
		"the key is new":     {func(r *rig, _ *host) { r.SetKey(newKey) }, 0},
		"it has an old key":  {func(r *rig, _ *host) { r.fingerprints = newKeys }, shortInterval},
		"another site's key": {func(r *rig, h *host) { r.fingerprints, h.Spec.Site = newKeys, "east" }, interval},
		"its pool's own key": {func(r *rig, _ *host) { r.fingerprints, ssh(r).Key = newKeys, "own.pem" }, interval},
		"a new jump host":    {func(r *rig, _ *host) { ssh(r).JumpHost = &v1alpha1.JumpHost{Address: "jump"} }, 0},
		"not accepted":       {func(_ *rig, h *host) { h.Status.HostID = "" }, never},
		"in a task":          {func(_ *rig, h *host) { h.Status.Task = &v1alpha1.Task{} }, never},
		"in an operation":    {func(_ *rig, h *host) { h.Status.Operation = &v1alpha1.Operation{} }, never},
		"a probe failed":     {func(_ *rig, h *host) { fail(h, v1alpha1.VerbProbe, reason.AgentFailed) }, never},
		"unreachable":        {func(_ *rig, h *host) { fail(h, v1alpha1.VerbStage, reason.Unreachable) }, never},
		"a wrong URL":        {func(_ *rig, h *host) { fail(h, v1alpha1.VerbStage, reason.PayloadUnavailable) }, interval},
		"no pool":            {func(_ *rig, h *host) { h.Spec.Pool = "missing" }, never},
		"WMCO runs":          {func(r *rig, _ *host) { r.view.Cluster.WMCO = "wmco" }, never},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			h := r.add("win", "")
			if r.firstProbes(t) != 1 {
				t.Fatalf("%s: a new leader does not probe soon", name)
			}
			c.edit(r, h)
			got := never
			for waited := time.Duration(0); waited <= 2*interval && got == never; waited += time.Second {
				if r.roundAfter(t, min(waited, time.Second)) > 0 {
					got = waited
				}
			}
			if got != c.want {
				t.Errorf("%s: probed after %s, want %s", name, got, c.want)
			}
		})
	}
}

func TestOnlyNewsIsRecordedAndALostJobIsSoonTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		edit         func(*rig)
		wanted, soon int32
	}{
		"nothing new": {edit: func(*rig) {}},
		"a new boot":  {edit: func(r *rig) { r.outcome.Facts.BootId = "2" }, wanted: 1},
		"unreachable": {edit: func(r *rig) { r.outcome.Failure = &casementv1.Failure{Reason: string(reason.Unreachable)} }, wanted: 1},
		"no worker":   {edit: func(r *rig) { r.err = jobs.ErrNoWorker }, soon: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			r.add("win", "")
			c.edit(r)
			r.firstProbes(t)
			wanted := r.wanted.Load()
			if soon := r.roundAfter(t, shortInterval); wanted != c.wanted || soon != c.soon {
				t.Errorf("%s: %d recorded probes were wanted, and %d more ran soon", name, wanted, soon)
			}
		})
	}
}

func TestAnOperationCountsAsAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		h := r.add("win", "")
		r.firstProbes(t)
		h.Status.Sequence++
		if r.roundAfter(t, interval) != 0 || r.roundAfter(t, interval) != 1 {
			t.Error("the interval does not start at the operation")
		}
	})
}

func TestAHostThatJoinsBetweenTwoRoundsIsNotProbedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.firstProbes(t)
		r.add("win", "")
		if r.roundAfter(t, time.Second) != 0 || r.roundAfter(t, time.Minute) != 0 || r.roundAfter(t, interval) != 1 {
			t.Error("the interval does not start at the join")
		}
	})
}

func fail(h *v1alpha1.WindowsHost, verb v1alpha1.Verb, code reason.Code) {
	h.Status.Sequence++
	h.Status.Retry = &v1alpha1.Retry{Verb: verb, Reason: code}
}

func TestStagingThatKeepsFailingDoesNotPutProbesOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		h := r.add("win", "")
		r.firstProbes(t)
		var probes int32
		for range 4 {
			fail(h, v1alpha1.VerbStage, reason.PayloadUnavailable)
			probes += r.roundAfter(t, interval/2)
		}
		if probes != 2 {
			t.Errorf("%d probes in two intervals", probes)
		}
	})
}

func TestASiteRunsAsManyProbesAsItsWorkersTake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		workers := map[string]chan struct{}{"large": make(chan struct{}, 64), "small": make(chan struct{}, 2)}
		for site := range workers {
			for i := range 100 {
				r.add(site+strconv.Itoa(i), site)
			}
		}
		end := make(chan struct{})
		r.work = func(site string, claimed func()) {
			workers[site] <- struct{}{}
			claimed()
			<-end
			<-workers[site]
		}
		r.track(r.hosts, time.Now())
		time.Sleep(time.Minute)
		r.Start(t.Context(), r.hosts, &r.view, time.Now())
		synctest.Wait()
		if large, small, begun := len(workers["large"]), len(workers["small"]), r.probes.Load(); large != 64 || begun != 66+2*queuedPerSite {
			t.Errorf("%d and %d probes run, of %d that were queued", large, small, begun)
		}
		close(end)
		r.Wait()
		if all := r.probes.Load(); all != 200 {
			t.Errorf("%d probes ran for 200 hosts", all)
		}
	})
}

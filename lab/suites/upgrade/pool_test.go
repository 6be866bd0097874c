//go:build upgrade

package upgrade

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

// pool is one scenario's share of the lab.
type pool struct {
	*labtest.Env
	old     *release.Installation
	cordons *cordonCounter

	hosts        []*lab.Host
	afterUpgrade func()
	// drains is how often each host is to be cordoned in all, before the upgrade and after it.
	drains map[*lab.Host]int
	// corrected means that the release's plan for the pool was wrong, so that it must get a new revision.
	corrected bool
	// held ends the verbs that the release's agent is in the middle of.
	held []func()

	// These are as the release left them.
	revision string
	nodes    map[*lab.Host]types.UID
	kubelets map[*lab.Host]int
}

func newPool(e *labtest.Env, name string, old *release.Installation, cordons *cordonCounter) *pool {
	p := &pool{
		Env:      &labtest.Env{Lab: e.Lab, T: e.T, Ctx: e.Ctx, Pool: name, Patience: e.Patience},
		old:      old,
		cordons:  cordons,
		drains:   map[*lab.Host]int{},
		nodes:    map[*lab.Host]types.UID{},
		kubelets: map[*lab.Host]int{},
	}
	p.SetPool(func(*v1alpha1.PoolSpec) {})
	return p
}

// boot adds a host that can run the release's agent.
func (p *pool) boot() *lab.Host {
	p.T.Helper()
	h := p.NewHost(lab.HostOptions{})
	p.old.Prepare(h)
	p.hosts = append(p.hosts, h)
	return h
}

// join has the release join a new host.
func (p *pool) join() *lab.Host {
	p.T.Helper()
	h := p.boot()
	p.List(h)
	p.WaitReady(h)
	p.Must(checkAgent(h, true))
	return h
}

// hold stops the release's agent just before a change to the host, and returns a function that waits for that.
// The verb never finishes: it is killed with the release's services, as when its SSH session ends.
func (p *pool) hold(h *lab.Host, verb, kind, target string) (wait func()) {
	reached, ended := make(chan string, 1), make(chan struct{})
	h.Sim.Intercept(func(change simhost.Change) error {
		if len(change.By) > 1 && change.By[1] == verb && change.Kind == kind && strings.HasSuffix(change.Target, target) {
			select {
			case reached <- change.By[0]:
			default:
			}
			<-ended
		}
		return nil
	})
	var binary string
	p.held = append(p.held, func() {
		h.Sim.Intercept(nil)
		kill(h, binary)
		close(ended)
		if record := p.WindowsHost(h); record.Status.Task == nil {
			p.T.Fatalf("the release left no task to finish: %s", lab.Describe(record))
		}
	})
	return func() {
		p.T.Helper()
		ctx, cancel := context.WithTimeout(p.Ctx, p.Patience)
		defer cancel()
		select {
		case binary = <-reached:
		case <-ctx.Done():
			p.T.Fatalf("%s on %s never came to %s %s", verb, h.Name, kind, target)
		}
	}
}

func kill(h *lab.Host, binary string) {
	processes := h.Sim.Host().Processes
	running, _ := processes.List()
	for _, process := range running {
		if process.Program == binary {
			_ = processes.Kill(process.PID)
		}
	}
}

func (p *pool) endHeldVerbs() {
	for _, end := range p.held {
		end()
	}
}

func (p *pool) status() v1alpha1.PoolStatus {
	p.T.Helper()
	return p.WaitPool("the pool's status", func(*v1alpha1.WindowsPool) bool { return true }).Status
}

// remember notes what the upgrade must not change.
func (p *pool) remember() {
	p.T.Helper()
	if p.revision = p.status().Revision; p.revision == "" {
		p.T.Fatalf("the release gave pool %s no revision", p.Pool)
	}
	for _, h := range p.hosts {
		p.nodes[h] = p.nodeUID(h)
		p.kubelets[h] = kubeletPID(h)
	}
}

// nodeUID is empty if the host has no Node.
func (p *pool) nodeUID(h *lab.Host) types.UID {
	p.T.Helper()
	var node corev1.Node
	p.Must(client.IgnoreNotFound(p.Client.Get(p.Ctx, client.ObjectKey{Name: h.Name}, &node)))
	return node.UID
}

func kubeletPID(h *lab.Host) int {
	status, _ := h.Sim.Host().Services.Status("kubelet")
	return status.PID
}

func (p *pool) checkRevision() {
	p.T.Helper()
	if p.corrected {
		p.revision = p.WaitPool("a new revision", func(pool *v1alpha1.WindowsPool) bool {
			return pool.Status.Revision != p.revision
		}).Status.Revision
	}
	if now := p.status().Revision; now != p.revision {
		p.T.Fatalf("the pool's revision changed from %s to %s", p.revision, now)
	}
}

// checkNodes fails if a Node was replaced, or was drained more than its scenario says.
func (p *pool) checkNodes() {
	p.T.Helper()
	for _, h := range p.hosts {
		_, err := p.Record(p.Ctx, h)
		removed := errors.Is(err, lab.ErrNoRecord)
		if was := p.nodes[h]; was != "" && !removed && p.nodeUID(h) != was {
			p.T.Errorf("the Node of %s was replaced", h.Name)
		}
		if got := p.cordons.count(h.Name); got != p.drains[h] {
			p.T.Errorf("%s was cordoned %d times, want %d", h.Name, got, p.drains[h])
		}
	}
}

func (p *pool) checkKubeletRanOn(h *lab.Host) {
	p.T.Helper()
	if now := kubeletPID(h); now == 0 || now != p.kubelets[h] {
		p.T.Errorf("the kubelet of %s was process %d, and is %d", h.Name, p.kubelets[h], now)
	}
}

// settle waits until hosts have today's agent, no task, and a Node in service on the release's revision.
func (p *pool) settle(hosts ...*lab.Host) {
	p.T.Helper()
	for _, h := range hosts {
		p.waitForTodaysAgent(h)
		p.WaitFor(h, "the host to be up to date", func(record *v1alpha1.WindowsHost) bool {
			return record.Status.Revision == p.revision && meta.IsStatusConditionTrue(record.Status.Conditions, v1alpha1.ConditionUpToDate)
		})
	}
	p.WaitReady(hosts...)
}

func (p *pool) waitForTodaysAgent(h *lab.Host) {
	p.T.Helper()
	p.Eventually("today's agent", func() error { return checkAgent(h, false) })
}

// checkAgent says whether the host's resident agent runs from the release's file or not, as wanted.
func checkAgent(h *lab.Host, wantRelease bool) error {
	machine := h.Sim.Host()
	status, statusErr := machine.Services.Status("casement-agent")
	running, listErr := machine.Processes.List()
	if err := errors.Join(statusErr, listErr); err != nil {
		return err
	}
	for _, process := range running {
		if process.PID != status.PID {
			continue
		}
		file, err := h.ReadFile(process.Program)
		if err == nil && bytes.Equal(file, release.SimAgent.Bytes()) != wantRelease {
			err = fmt.Errorf("the resident agent of %s is %q", h.Name, file)
		}
		return err
	}
	return fmt.Errorf("the resident agent of %s does not run", h.Name)
}

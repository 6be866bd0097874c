// Package prober probes settled hosts with ad-hoc jobs, and asks for a recorded probe only when there is news.
package prober

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/sshkey"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/cache"
	"github.com/casement-project/casement/services/watcher/internal/hostfacts"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/revisions"
)

const (
	// probesPerSite leaves a site's workers free for real work.
	probesPerSite = 8
	probeTimeout  = 2 * time.Minute
	// shortInterval is for a host that is unwell, or whose key is being rotated.
	shortInterval = 15 * time.Second
)

// Runner runs an ad-hoc job.
type Runner interface {
	Run(ctx context.Context, host, site string, verb casementv1.Verb, a *casementv1.HostAssignment) (*casementv1.Outcome, error)
}

// Prober lasts for one term of leadership. One goroutine calls its methods.
type Prober struct {
	Jobs     Runner
	Interval time.Duration
	// WantProbe has a host probed on the record.
	WantProbe func(*v1alpha1.WindowsHost)
	// Stale is notified when Start should be called again.
	Stale cache.Signal

	keyVersion string
	loginKey   string
	background sync.WaitGroup

	mu      sync.Mutex
	hosts   map[types.UID]*probed
	running map[string]int
}

type probed struct {
	// at is when the host was last heard from, by a probe or by any operation.
	at         time.Time
	sequence   int64
	keyVersion string
	running    bool
}

// SetKey takes the SSH key's Secret, or nil, and returns a version that changes with it.
func (p *Prober) SetKey(secret *corev1.Secret) string {
	switch {
	case secret == nil:
		p.keyVersion = ""
		p.loginKey = ""
	case secret.ResourceVersion != p.keyVersion:
		p.keyVersion = secret.ResourceVersion
		p.loginKey = ""
		if signer, err := sshkey.ParsePrivate(secret.Data[v1alpha1.PrivateKeyField]); err == nil {
			p.loginKey = sshkey.PinOf(signer.PublicKey()).Fingerprint()
		}
	}
	return p.keyVersion
}

// Start begins the probes that are due, and returns when the next one is.
func (p *Prober) Start(ctx context.Context, hosts map[string]*v1alpha1.WindowsHost, view *revisions.View, now time.Time) (next time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.track(hosts, now)
	if migration.WMCORuns(view.Cluster) {
		return time.Time{}
	}
	for _, h := range hosts {
		last := p.hosts[h.UID]
		target := view.Pools[h.PoolName()]
		if last.running || target == nil || !settled(&h.Status) {
			continue
		}
		switch due := p.due(h, last); {
		case !now.Before(due):
			p.begin(ctx, h, &target.Pool.Spec, view.Cluster.ID)
		case next.IsZero() || due.Before(next):
			next = due
		}
	}
	if next.IsZero() {
		return next
	}
	// Probes fall due all the time in a big fleet; a second's worth share one round.
	return next.Truncate(time.Second).Add(time.Second)
}

// Wait returns when no probe runs.
func (p *Prober) Wait() { p.background.Wait() }

// track keeps a record of exactly these hosts.
func (p *Prober) track(hosts map[string]*v1alpha1.WindowsHost, now time.Time) {
	known := p.hosts
	p.hosts = make(map[types.UID]*probed, len(hosts))
	// A new leader probes every host soon, since it may have come with a new agent, but not all at once.
	spread := min(p.Interval, time.Second+time.Duration(len(hosts))*50*time.Millisecond)
	for _, h := range hosts {
		last := known[h.UID]
		if last == nil {
			last = &probed{at: now.Add(rand.N(spread) - p.Interval), sequence: h.Status.Sequence, keyVersion: p.keyVersion}
		}
		if h.Status.Sequence != last.sequence {
			last.at = now
			last.sequence = h.Status.Sequence
		}
		p.hosts[h.UID] = last
	}
}

func settled(s *v1alpha1.HostStatus) bool {
	return s.HostID != "" && s.Facts != nil && s.Task == nil && s.Operation == nil && s.Retry == nil
}

func (p *Prober) due(h *v1alpha1.WindowsHost, last *probed) time.Time {
	// Other sites have keys of their own.
	rotating := h.SiteName() == v1alpha1.DefaultSite && p.loginKey != "" && h.Status.Facts.LoginKey != p.loginKey
	switch {
	case last.keyVersion != p.keyVersion:
		return last.at
	case rotating || !h.Status.Facts.Healthy || h.Status.Phase == v1alpha1.PhaseNotReady:
		return last.at.Add(min(p.Interval, shortInterval))
	}
	return last.at.Add(p.Interval)
}

// begin does nothing while the host's site has its share of probes. The end of one of those brings another round.
func (p *Prober) begin(ctx context.Context, h *v1alpha1.WindowsHost, pool *v1alpha1.PoolSpec, clusterID string) {
	if p.running[h.SiteName()] >= probesPerSite {
		return
	}
	if p.running == nil {
		p.running = map[string]int{}
	}
	p.running[h.SiteName()]++
	last := p.hosts[h.UID]
	last.running = true
	last.keyVersion = p.keyVersion
	p.background.Go(func() { p.probe(ctx, h, jobs.Reach(h, pool, clusterID), last) })
}

func (p *Prober) probe(ctx context.Context, h *v1alpha1.WindowsHost, a *casementv1.HostAssignment, last *probed) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	outcome, err := p.Jobs.Run(ctx, h.Name, h.SiteName(), casementv1.Verb_VERB_PROBE, a)
	news := err == nil && hostfacts.News(&h.Status, outcome)
	if news {
		p.WantProbe(h)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	last.running = false
	last.at = time.Now()
	if err != nil {
		last.at = last.at.Add(min(p.Interval, shortInterval) - p.Interval) // NATS or the site is away: try again soon.
	}
	p.running[h.SiteName()]--
	if news || p.running[h.SiteName()] == 0 {
		p.Stale.Notify()
	} else {
		time.AfterFunc(time.Second, p.Stale.Notify)
	}
}

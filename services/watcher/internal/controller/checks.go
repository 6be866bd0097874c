package controller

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
)

const (
	// checksPerSite leaves a site's workers free for real work.
	checksPerSite = 8
	checkTimeout  = 2 * time.Minute
	// closeWatch is the interval for a host that is unwell, or whose key is being rotated.
	closeWatch = 15 * time.Second
)

// checks probes settled hosts off the record, and has a recorded probe made only when there is news.
type checks struct {
	adHoc      *jobs.AdHoc
	interval   time.Duration
	memory     *jobs.Memory
	stale      cache.Signal
	background *sync.WaitGroup

	keyVersion, loginKey string

	mu      sync.Mutex
	hosts   map[types.UID]*checked
	running map[string]int
}

type checked struct {
	// at is when the host was last looked at, by a check or by any operation.
	at         time.Time
	sequence   int64
	keyVersion string
	running    bool
}

func newChecks(o Options, memory *jobs.Memory, stale cache.Signal, background *sync.WaitGroup) *checks {
	return &checks{adHoc: o.AdHoc, interval: o.ProbeInterval, memory: memory, stale: stale, background: background, running: map[string]int{}}
}

// seeKey returns a word that changes with the key Secret.
func (c *checks) seeKey(secret *corev1.Secret) string {
	if secret == nil {
		c.keyVersion, c.loginKey = "", ""
	} else if secret.ResourceVersion != c.keyVersion {
		c.keyVersion, c.loginKey = secret.ResourceVersion, ""
		if signer, err := sshkey.ParsePrivate(secret.Data[v1alpha1.PrivateKeyField]); err == nil {
			c.loginKey = sshkey.PinOf(signer.PublicKey()).Fingerprint()
		}
	}
	return c.keyVersion
}

// start begins the checks that are due, and returns when the next one is.
func (c *checks) start(ctx context.Context, hosts map[string]*v1alpha1.WindowsHost, view *jobs.View, now time.Time) (next time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.hosts
	c.hosts = make(map[types.UID]*checked, len(hosts))
	for _, h := range hosts {
		last := known[h.UID]
		if last == nil {
			// A new leader looks at every host soon, since it may have come with a new agent, but not all at once.
			spread := min(c.interval, time.Second+time.Duration(len(hosts))*50*time.Millisecond)
			last = &checked{at: now.Add(rand.N(spread) - c.interval), sequence: h.Status.Sequence, keyVersion: c.keyVersion}
		}
		c.hosts[h.UID] = last
		if h.Status.Sequence != last.sequence {
			last.at, last.sequence = now, h.Status.Sequence
		}
		s, target := &h.Status, view.Pools[h.PoolName()]
		if last.running || target == nil || view.Cluster.WMCO != "" || s.HostID == "" || s.Facts == nil || s.Task != nil || s.Operation != nil || s.Retry != nil {
			continue
		}
		if due := c.due(h, last); now.Before(due) {
			if next.IsZero() || due.Before(next) {
				next = due
			}
		} else if c.running[h.SiteName()] < checksPerSite {
			last.running, last.keyVersion = true, c.keyVersion
			c.running[h.SiteName()]++
			c.background.Go(func() { c.check(ctx, h, jobs.Reach(h, &target.Pool.Spec, view.Cluster.ID), last) })
		}
	}
	// Checks fall due all the time in a big fleet; a second's worth share one round.
	if !next.IsZero() {
		next = next.Truncate(time.Second).Add(time.Second)
	}
	return next
}

func (c *checks) due(h *v1alpha1.WindowsHost, last *checked) time.Time {
	// Other sites have keys of their own.
	rotating := h.SiteName() == v1alpha1.DefaultSite && c.loginKey != "" && h.Status.Facts.LoginKey != c.loginKey
	switch {
	case last.keyVersion != c.keyVersion:
		return last.at
	case rotating || !h.Status.Facts.Healthy || h.Status.Phase == v1alpha1.PhaseNotReady:
		return last.at.Add(min(c.interval, closeWatch))
	}
	return last.at.Add(c.interval)
}

func (c *checks) check(ctx context.Context, h *v1alpha1.WindowsHost, a *casementv1.HostAssignment, last *checked) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	outcome, err := c.adHoc.Run(ctx, h.Name, h.SiteName(), casementv1.Verb_VERB_PROBE, a)
	news := err == nil && hostfacts.News(&h.Status, outcome)
	if news {
		c.memory.WantProbe(h)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last.running, last.at = false, time.Now()
	if err != nil {
		last.at = last.at.Add(min(c.interval, closeWatch) - c.interval) // NATS or the site is away: try again soon.
	}
	c.running[h.SiteName()]--
	if news || c.running[h.SiteName()] == 0 {
		c.stale.Notify()
	} else {
		time.AfterFunc(time.Second, c.stale.Notify)
	}
}

// Package images keeps a pool's images on the host. It works beside the resident agent's passes, without the host lock.
package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// checkInterval is how soon an image that somebody has deleted or unpinned is put back.
	checkInterval = 30 * time.Second
	// runtimeRest is the time between tries for a runtime that does not answer.
	runtimeRest = time.Second
	// After a failure an image rests for minBackoff, and then for twice as long each time.
	minBackoff = 5 * time.Second
	maxBackoff = 10 * time.Minute
)

// Puller is told of the plan by one goroutine, and works in another.
type Puller struct {
	host host.Host
	disk disk.Disk
	log  *slog.Logger

	// want is the part of the plan that the worker goes by.
	want   *casementv1.Images
	cancel context.CancelFunc
	worker sync.WaitGroup

	mu   sync.Mutex
	plan *casementv1.Plan
}

// attempt is what is remembered of an image's failures, until the live part changes.
type attempt struct {
	backoff time.Duration
	next    time.Time
	// needsFree keeps an image that did not fit from being downloaded again and again.
	needsFree uint64
}

// NewPuller has nothing to do yet.
func NewPuller(m *local.Machine) *Puller {
	return &Puller{host: m.Host, disk: m.Disk, log: m.Log, cancel: func() {}}
}

// Follow takes the plan that is wholly applied. A pull under way goes on unless the images have changed.
func (p *Puller) Follow(ctx context.Context, plan *casementv1.Plan) {
	want, started := plan.GetLive().GetImages(), p.currentPlan() != nil
	if started && proto.Equal(want, p.want) {
		p.setPlan(plan)
		return
	}
	p.Stop()
	p.want = want
	p.setPlan(plan)
	ctx, p.cancel = context.WithCancel(ctx)
	p.worker.Go(func() { p.work(ctx) })
}

// Stop returns when no pull is under way.
func (p *Puller) Stop() {
	p.cancel()
	p.worker.Wait()
	p.setPlan(nil)
}

func (p *Puller) setPlan(plan *casementv1.Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan = plan
}

func (p *Puller) currentPlan() *casementv1.Plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.plan
}

// work ends by itself if there is no image to look after.
func (p *Puller) work(ctx context.Context) {
	var attempts map[string]*attempt
	var live string
	var due time.Time
	for ctx.Err() == nil {
		plan := p.currentPlan()
		if hash := plan.GetLive().GetHash(); attempts == nil || hash != live {
			attempts, live, due = map[string]*attempt{}, hash, time.Time{}
		}
		if !time.Now().Before(due) {
			var idle bool
			if due, idle = p.pass(ctx, plan, attempts); idle {
				return
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(runtimeRest):
		}
	}
}

// pass returns when the next one is due.
func (p *Puller) pass(ctx context.Context, plan *casementv1.Plan, attempts map[string]*attempt) (due time.Time, idle bool) {
	wanted, live := plan.GetLive().GetImages(), plan.GetLive().GetHash()
	s, err := open(p.host.Images, local.RuntimePipe(plan), p.disk)
	if err == nil && len(s.record.ByName)+len(wanted.GetList()) == 0 {
		return time.Time{}, true
	}
	if err != nil || p.ping(ctx, s.pipe) != nil {
		return time.Time{}, false
	}
	s.record.Pulling, s.record.DownloadedBytes = "", 0
	for name, entry := range s.record.ByName {
		if outdated(plan, name, entry) {
			p.try(ctx, s, live, name, attempts, func(*attempt) error { return s.release(ctx, name) })
		}
	}
	for _, image := range wanted.GetList() {
		if entry := s.record.ByName[image.GetName()]; entry == nil || !outdated(plan, image.GetName(), entry) {
			p.try(ctx, s, live, image.GetName(), attempts, func(last *attempt) error { return p.ensure(ctx, s, image, wanted, last) })
		}
	}
	due = time.Now().Add(checkInterval)
	for _, a := range attempts {
		if a.next.Before(due) {
			due = a.next
		}
	}
	return due, false
}

func (p *Puller) ping(ctx context.Context, pipe string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.host.Runtime.Ping(ctx, pipe)
}

// try does one image's work unless it is resting, and records how that ended.
func (p *Puller) try(ctx context.Context, s *store, live, name string, attempts map[string]*attempt, do func(*attempt) error) {
	last := cmp.Or(attempts[name], &attempt{})
	if ctx.Err() != nil || time.Now().Before(last.next) {
		return
	}
	err := do(last)
	delete(attempts, name)
	if entry := s.record.ByName[name]; err != nil && entry != nil && ctx.Err() == nil {
		last.backoff = min(max(2*last.backoff, minBackoff), maxBackoff)
		last.next, attempts[name] = time.Now().Add(last.backoff), last
		entry.Present, entry.FailedIn = false, live
		entry.Reason, entry.Message = string(reason.Of(err, reason.ImagePullFailed)), local.Text(fmt.Sprintf("image %s: %v", name, err))
		p.log.Error(entry.Message)
	}
	if err := s.save(); err != nil {
		p.log.Error("cannot record the images", "error", err)
	}
}

// ensure pulls only an image that is missing, as a pod's IfNotPresent does.
func (p *Puller) ensure(ctx context.Context, s *store, image *casementv1.Image, limits *casementv1.Images, last *attempt) error {
	name := image.GetName()
	entry := cmp.Or(s.record.ByName[name], &state.Image{})
	entry.Private, s.record.ByName[name] = image.GetLogin() != "", entry
	found, err := s.status(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		entry.Present = false
		if err = s.pull(ctx, image, limits, last); err == nil {
			p.log.Info("pulled the image " + name)
			found, err = s.status(ctx, name)
		}
	}
	if err != nil {
		return err
	}
	if err := s.pin(ctx, entry, found); err != nil {
		return fmt.Errorf("pinning it: %w", err)
	}
	*entry = state.Image{ID: entry.ID, Private: entry.Private, Present: true}
	return nil
}

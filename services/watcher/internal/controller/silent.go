package controller

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/jobs"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
)

// Each retry is three status writes, and those of a thousand silent hosts would keep the API server from healthy ones.
const (
	silentRetriesPerSecond = 3
	silentRetryBurst       = 30
	// promptAttempts is how often a host that has answered before is tried without waiting its turn.
	promptAttempts = 3
)

// silentRetries has the hosts that do not answer take turns.
type silentRetries struct {
	mu      sync.Mutex
	limiter *rate.Limiter
	turns   map[string]time.Time
}

// turn returns when the host may be tried again. It keeps that place until the time has come.
func (s *silentRetries) turn(host string, now time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limiter == nil {
		s.limiter = rate.NewLimiter(silentRetriesPerSecond, silentRetryBurst)
		s.turns = map[string]time.Time{}
	}
	at, waits := s.turns[host]
	if !waits {
		at = now.Add(s.limiter.ReserveN(now, 1).DelayFrom(now))
	}
	if s.turns[host] = at; !at.After(now) {
		delete(s.turns, host)
	}
	return at
}

func (s *silentRetries) forget(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.turns, host)
}

// onlyRetriesSilentHost reports whether a decision does nothing but dial again, because the back-off has run out.
func onlyRetriesSilentHost(h *v1alpha1.WindowsHost, d lifecycle.Decision, now time.Time) bool {
	was, is := &h.Status, &d.Status
	if !jobs.GoesLast(h) || was.Operation != nil || is.Operation == nil || now.Before(was.Retry.At.Time) {
		return false
	}
	likelyBackSoon := h.RemovedByOwner() || was.HostID != "" && was.Retry.Attempts < promptAttempts
	sameNews := is.Phase == was.Phase && is.Reason == was.Reason && is.ObservedGeneration == was.ObservedGeneration
	return !likelyBackSoon && sameNews && !writesBesideStatus(d)
}

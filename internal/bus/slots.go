package bus

import (
	"context"
	"slices"
	"sync"
	"time"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// slots bounds how many jobs work at once. A job that only waits gives its slot up, and asks for one again afterwards.
type slots struct {
	size int
	// busy is told how many are taken.
	busy func(int)
	// room holds a token when the worker should take another job from its queue.
	room chan struct{}

	mu    sync.Mutex
	taken int
	// line holds the jobs that want a slot, by priority and then by arrival.
	line []*ticket
}

// ticket is one job's right to a slot. The lock of its slots guards it.
type ticket struct {
	slots    *slots
	priority casementv1.Priority
	holds    bool
	// granted is closed when the ticket leaves the line with a slot.
	granted chan struct{}
	yield   *time.Timer
}

func newSlots(size int, busy func(int)) *slots {
	s := &slots{size: size, busy: busy, room: make(chan struct{}, 1)}
	s.makeRoom()
	return s
}

// admit gives a job that has just left the queue a slot, or a place in the line.
func (s *slots) admit(priority casementv1.Priority) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.room: // This job has taken it.
	default:
	}
	t := &ticket{slots: s, priority: priority}
	t.ask()
	if s.taken < s.size {
		s.makeRoom()
	}
	return t
}

func (s *slots) makeRoom() {
	select {
	case s.room <- struct{}{}:
	default:
	}
}

// handOut gives free slots to the front of the line.
func (s *slots) handOut() {
	for len(s.line) > 0 && s.taken < s.size {
		first := s.line[0]
		s.line = slices.Delete(s.line, 0, 1)
		s.taken++
		first.holds = true
		close(first.granted)
	}
	if s.busy != nil {
		s.busy(s.taken)
	}
}

func (t *ticket) ask() {
	s := t.slots
	if t.holds || slices.Contains(s.line, t) {
		return
	}
	place := slices.IndexFunc(s.line, func(other *ticket) bool { return other.priority < t.priority })
	if place < 0 {
		place = len(s.line)
	}
	t.granted = make(chan struct{})
	s.line = slices.Insert(s.line, place, t)
	s.handOut()
}

func (t *ticket) release() {
	s := t.slots
	if !t.holds {
		return
	}
	t.holds = false
	s.taken--
	s.handOut()
	if s.taken < s.size {
		s.makeRoom()
	}
}

func (t *ticket) cancelYield() {
	if t.yield != nil {
		t.yield.Stop()
		t.yield = nil
	}
}

func (t *ticket) yieldAfter(patience time.Duration) {
	t.slots.mu.Lock()
	defer t.slots.mu.Unlock()
	t.cancelYield()
	var timer *time.Timer
	timer = time.AfterFunc(patience, func() {
		t.slots.mu.Lock()
		defer t.slots.mu.Unlock()
		if t.yield == timer {
			t.release()
		}
	})
	t.yield = timer
}

// hold returns once the job has a slot, which it then keeps.
func (t *ticket) hold(ctx context.Context) error {
	t.slots.mu.Lock()
	t.cancelYield()
	t.ask()
	granted := t.granted
	t.slots.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *ticket) end() {
	s := t.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	t.cancelYield()
	s.line = slices.DeleteFunc(s.line, func(other *ticket) bool { return other == t })
	if t.holds {
		t.release()
		// Even if the line took the slot: the queue's next job may come before the rest of the line.
		s.makeRoom()
	}
}

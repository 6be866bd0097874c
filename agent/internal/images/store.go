package images

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
)

// callTimeout is for all but a pull.
const callTimeout = 2 * time.Minute

// store is the runtime's images, and the agent's record of them.
type store struct {
	runtime host.Images
	pipe    string
	disk    disk.Disk
	record  *state.Images
}

func open(runtime host.Images, pipe string, d disk.Disk) (*store, error) {
	record, err := state.LoadImages(d)
	return &store{runtime: runtime, pipe: pipe, disk: d, record: record}, err
}

// ReleaseAll is for a host that leaves. Its images stay, no longer pinned, but for the private ones.
func ReleaseAll(ctx context.Context, m *local.Machine, pipe string) error {
	s, err := open(m.Images, pipe, m.Disk)
	if err != nil {
		return err
	}
	for name := range s.record.ByName {
		err = errors.Join(err, s.release(ctx, name))
	}
	return err
}

func (s *store) save() error { return s.record.Save(s.disk) }

func (s *store) status(ctx context.Context, name string) (host.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.runtime.Status(ctx, s.pipe, name)
}

// release takes an image out of the record. A private one may have been pulled just before a crash, so it goes by its name too.
func (s *store) release(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entry := s.record.ByName[name]
	err := s.releaseID(ctx, entry)
	if err == nil && entry.Private {
		err = s.runtime.Remove(ctx, s.pipe, name)
	}
	if err != nil {
		return fmt.Errorf("it has left the pool or lost its login, and cannot be released: %w", err)
	}
	delete(s.record.ByName, name)
	return s.save()
}

// releaseID leaves an image alone that is wanted under another name, unless that would make a private one public.
func (s *store) releaseID(ctx context.Context, entry *state.Image) error {
	if entry.ID == "" {
		return nil
	}
	for _, other := range s.record.ByName {
		if other != entry && other.ID == entry.ID && (other.Private || !entry.Private) {
			return nil
		}
	}
	if entry.Private {
		return s.runtime.Remove(ctx, s.pipe, entry.ID)
	}
	return s.runtime.SetPinned(ctx, s.pipe, entry.ID, false)
}

// pin returns once the kubelet would see the pin. If a pod has moved the tag, the pin moves with it.
func (s *store) pin(ctx context.Context, entry *state.Image, image host.Image) error {
	if entry.ID == image.ID && image.Pinned {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if entry.ID != image.ID {
		if err := s.releaseID(ctx, entry); err != nil {
			return err
		}
	}
	entry.ID = image.ID
	if err := s.save(); err != nil {
		return err
	}
	if err := s.runtime.SetPinned(ctx, s.pipe, image.ID, true); err != nil {
		return err
	}
	return local.Poll(ctx, func() (bool, error) {
		now, err := s.runtime.Status(ctx, s.pipe, image.ID)
		return now.Pinned, err
	})
}

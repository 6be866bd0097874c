package simhost

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/casement-project/casement/agent/host"
)

// diskSize is that of the drive which holds the images. Settings.FreeBytes is what is free of it.
const diskSize = 200 << 30

// pullSteps is in how many parts a download arrives.
const pullSteps = 100

// RemoteImage is an image as a registry has it.
type RemoteImage struct {
	// Content tells apart two images that have had one name.
	Content string
	// Size comes off the free space as it is downloaded, which takes Duration.
	Size     uint64
	Duration time.Duration
}

// imageStore is the runtime's. It outlives a boot.
type imageStore struct {
	imageIDs  map[string]string
	pinned    map[string]bool
	downloads map[string]host.Download
}

func newImageStore() imageStore {
	return imageStore{imageIDs: map[string]string{}, pinned: map[string]bool{}, downloads: map[string]host.Download{}}
}

// Images maps the name of each image that the runtime has to whether it is pinned. One that has lost its name goes by its ID.
func (m *Machine) Images() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := maps.Clone(m.pinned)
	for name, id := range m.imageIDs {
		all[name] = m.pinned[id]
		delete(all, id)
	}
	return all
}

type images struct{ *view }

func (i images) ask(ctx context.Context, pipe string, read func() error) error {
	if err := (runtime(i)).Ping(ctx, pipe); err != nil {
		return err
	}
	i.m.mu.Lock()
	defer i.m.mu.Unlock()
	return read()
}

func (i images) edit(ctx context.Context, pipe, kind, target string, do func() error) error {
	if err := (runtime(i)).Ping(ctx, pipe); err != nil {
		return err
	}
	return i.update(kind, target, do)
}

func (s *imageStore) imageID(name string) (string, error) {
	if id, named := s.imageIDs[name]; named {
		return id, nil
	}
	if _, exists := s.pinned[name]; exists {
		return name, nil
	}
	return "", fs.ErrNotExist
}

func (i images) Status(ctx context.Context, pipe, name string) (image host.Image, err error) {
	err = i.ask(ctx, pipe, func() (err error) {
		image.ID, err = i.m.imageID(name)
		image.Pinned = i.m.pinned[image.ID]
		return err
	})
	return image, err
}

func (i images) Pull(ctx context.Context, pipe, name string, login host.Login) (err error) {
	var remote RemoteImage
	if resolve := i.m.Settings().Registries; resolve != nil {
		if remote, err = resolve(name, login); err != nil {
			return fmt.Errorf("failed to pull and unpack image %q: %w", name, err)
		}
	}
	done, err := i.download(ctx, pipe, name, remote)
	if err == nil {
		err = i.edit(ctx, pipe, "image-pull", name, func() error {
			id := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(name+remote.Content)))
			if _, exists := i.m.pinned[id]; !exists {
				i.m.pinned[id] = false
			}
			i.m.imageIDs[name] = id
			return nil
		})
	}
	i.m.mu.Lock()
	defer i.m.mu.Unlock()
	delete(i.m.downloads, name)
	if err != nil {
		i.m.settings.FreeBytes += done
	}
	return err
}

func (i images) download(ctx context.Context, pipe, name string, remote RemoteImage) (done uint64, err error) {
	part := remote.Size / pullSteps
	for step := 0; step < pullSteps && err == nil; step++ {
		if err = sleep(ctx, remote.Duration/pullSteps); err != nil {
			break
		}
		err = i.ask(ctx, pipe, func() error {
			if i.m.settings.FreeBytes < part {
				return errors.New("there is not enough space on the disk")
			}
			done += part
			i.m.settings.FreeBytes -= part
			i.m.downloads[name] = host.Download{Done: done, Total: remote.Size}
			return nil
		})
	}
	return done, err
}

func (i images) SetPinned(ctx context.Context, pipe, id string, pinned bool) error {
	return i.edit(ctx, pipe, "image-pin", id, func() error {
		if _, exists := i.m.pinned[id]; exists {
			i.m.pinned[id] = pinned
		} else if pinned {
			return fs.ErrNotExist
		}
		return nil
	})
}

func (i images) Remove(ctx context.Context, pipe, name string) error {
	return i.edit(ctx, pipe, "image-remove", name, func() error {
		id, _ := i.m.imageID(name)
		delete(i.m.pinned, id)
		maps.DeleteFunc(i.m.imageIDs, func(_, other string) bool { return other == id })
		return nil
	})
}

func (i images) Downloads(ctx context.Context, pipe string) (downloads map[string]host.Download, err error) {
	err = i.ask(ctx, pipe, func() error {
		downloads = maps.Clone(i.m.downloads)
		return nil
	})
	return downloads, err
}

func (i images) Space(ctx context.Context, pipe string) (free, total uint64, err error) {
	return i.m.Settings().FreeBytes, diskSize, runtime(i).Ping(ctx, pipe)
}

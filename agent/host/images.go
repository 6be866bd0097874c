package host

import "context"

// Images is the image store of the container runtime on a named pipe.
type Images interface {
	// Status takes a name or an ID, and returns fs.ErrNotExist if there is no such image.
	Status(ctx context.Context, pipe, name string) (Image, error)
	// Pull goes through the runtime's mirrors. login may be the zero value.
	Pull(ctx context.Context, pipe, name string, login Login) error
	// SetPinned keeps the kubelet from collecting an image, or lets it again. Status may lag behind it.
	SetPinned(ctx context.Context, pipe, id string, pinned bool) error
	// Remove deletes an image under all of its names, and succeeds if there is none. Its containers run on.
	Remove(ctx context.Context, pipe, name string) error
	// Downloads are those under way, for any image, by a key of the runtime's.
	Downloads(ctx context.Context, pipe string) (map[string]Download, error)
	// Space is that of the drive which holds the images.
	Space(ctx context.Context, pipe string) (free, total uint64, err error)
}

// Image is one that the runtime has.
type Image struct {
	ID     string
	Pinned bool
}

// Login is for one registry, and is sent to no mirror.
type Login struct {
	// Server is a URL, and Auth the base64 of user:password.
	Server, Auth string
}

// Download counts the bytes of one layer.
type Download struct{ Done, Total uint64 }

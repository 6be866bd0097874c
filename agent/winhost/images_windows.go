package winhost

import (
	"context"
	"errors"
	"io/fs"

	contentv1 "github.com/containerd/containerd/api/services/content/v1"
	imagesv1 "github.com/containerd/containerd/api/services/images/v1"
	"golang.org/x/sys/windows"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	runtimev1 "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/casement-project/casement/agent/host"
)

// pinnedLabel is what containerd's pinned_images sets. That is read only when containerd starts, and the label at any time.
const pinnedLabel = "io.cri-containerd.pinned"

type images struct{}

func withImages(pipe string, use func(runtimev1.ImageServiceClient) error) error {
	return withConn(pipe, func(conn *grpc.ClientConn) error { return use(runtimev1.NewImageServiceClient(conn)) })
}

// asCRI makes a call to containerd's own API see what CRI does.
func asCRI(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "containerd-namespace", "k8s.io")
}

func (images) Status(ctx context.Context, pipe, name string) (image host.Image, err error) {
	err = withImages(pipe, func(client runtimev1.ImageServiceClient) error {
		found, err := client.ImageStatus(ctx, &runtimev1.ImageStatusRequest{Image: &runtimev1.ImageSpec{Image: name}})
		if err == nil && found.GetImage() == nil {
			return fs.ErrNotExist
		}
		image = host.Image{ID: found.GetImage().GetId(), Pinned: found.GetImage().GetPinned()}
		return err
	})
	return image, err
}

func (images) Pull(ctx context.Context, pipe, name string, login host.Login) error {
	request := &runtimev1.PullImageRequest{Image: &runtimev1.ImageSpec{Image: name}}
	if login.Auth != "" {
		request.Auth = &runtimev1.AuthConfig{Auth: login.Auth, ServerAddress: login.Server}
	}
	return withImages(pipe, func(client runtimev1.ImageServiceClient) error {
		if _, err := client.PullImage(ctx, request); err != nil {
			return errors.New(status.Convert(err).Message())
		}
		return nil
	})
}

// SetPinned labels the record that CRI keeps under the image's ID. A later pull replaces the labels of the one under its name.
func (images) SetPinned(ctx context.Context, pipe, id string, pinned bool) error {
	value := ""
	if pinned {
		value = "pinned"
	}
	return withConn(pipe, func(conn *grpc.ClientConn) error {
		client := imagesv1.NewImagesClient(conn)
		found, err := client.Get(asCRI(ctx), &imagesv1.GetImageRequest{Name: id})
		if err == nil {
			// containerd crashes on an image with no target, whatever the mask says.
			_, err = client.Update(asCRI(ctx), &imagesv1.UpdateImageRequest{
				Image:      &imagesv1.Image{Name: id, Target: found.GetImage().GetTarget(), Labels: map[string]string{pinnedLabel: value}},
				UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"labels." + pinnedLabel}},
			})
		}
		if !pinned && status.Code(err) == codes.NotFound {
			return nil
		}
		return err
	})
}

func (images) Remove(ctx context.Context, pipe, name string) error {
	return withImages(pipe, func(client runtimev1.ImageServiceClient) error {
		_, err := client.RemoveImage(ctx, &runtimev1.RemoveImageRequest{Image: &runtimev1.ImageSpec{Image: name}})
		return err
	})
}

// Downloads asks containerd's content store, since CRI tells nothing of a pull until it ends.
func (images) Downloads(ctx context.Context, pipe string) (map[string]host.Download, error) {
	downloads := map[string]host.Download{}
	return downloads, withConn(pipe, func(conn *grpc.ClientConn) error {
		list, err := contentv1.NewContentClient(conn).ListStatuses(asCRI(ctx), &contentv1.ListStatusesRequest{})
		for _, s := range list.GetStatuses() {
			downloads[s.GetRef()] = host.Download{Done: uint64(s.GetOffset()), Total: uint64(s.GetTotal())}
		}
		return err
	})
}

func (images) Space(ctx context.Context, pipe string) (free, total uint64, err error) {
	err = withImages(pipe, func(client runtimev1.ImageServiceClient) error {
		info, err := client.ImageFsInfo(ctx, &runtimev1.ImageFsInfoRequest{})
		if err != nil {
			return err
		}
		if len(info.GetImageFilesystems()) == 0 {
			return errors.New("the runtime does not say where its images are")
		}
		path, err := windows.UTF16PtrFromString(info.GetImageFilesystems()[0].GetFsId().GetMountpoint())
		if err != nil {
			return err
		}
		return explain(windows.GetDiskFreeSpaceEx(path, &free, &total, nil))
	})
	return free, total, err
}

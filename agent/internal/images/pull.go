package images

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// watchInterval is how often a pull's progress and the free space are looked at.
	watchInterval = 2 * time.Second
	// headroom is kept free above the kubelet's threshold, for what is written between two looks and for the pods.
	headroom = 2 * gib
	gib      = 1 << 30
)

// pull ends early if the time is up or the drive runs low. No size is known beforehand, and a layer grows when it is unpacked.
func (s *store) pull(ctx context.Context, image *casementv1.Image, limits *casementv1.Images, last *attempt) error {
	free, err := s.checkSpace(ctx, limits)
	if err != nil {
		return err
	}
	if free < last.needsFree {
		return reason.DiskFull.Errorf("it did not fit, and is pulled again once the images' drive has %s free", inGiB(last.needsFree))
	}
	timeout := time.Duration(limits.GetTimeoutSeconds()) * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the pull did not end within %s", timeout))
	defer cancel()
	s.record.Pulling = image.GetName()
	defer func() { s.record.Pulling, s.record.DownloadedBytes = "", 0 }()
	if err := s.save(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- s.pullWithLogin(ctx, image) }()
	layers := map[string]host.Download{}
	for {
		select {
		case err := <-ended:
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return nil
		case <-time.After(watchInterval):
		}
		if _, err := s.checkSpace(ctx, limits); reason.Of(err, "") == reason.DiskFull {
			cancel()
			<-ended
			last.needsFree = free + gib
			return err
		}
		s.recordProgress(ctx, layers)
	}
}

// pullWithLogin first tries without, since containerd before 2.1 drops the mirrors' logins from a pull that has one.
func (s *store) pullWithLogin(ctx context.Context, image *casementv1.Image) error {
	err := s.runtime.Pull(ctx, s.pipe, image.GetName(), host.Login{})
	if err == nil || image.GetLogin() == "" || ctx.Err() != nil {
		return err
	}
	if err = s.runtime.Pull(ctx, s.pipe, image.GetName(), host.Login{Server: image.GetServer(), Auth: image.GetLogin()}); err == nil {
		return nil
	}
	return errors.New(maskLogin(err.Error(), image.GetLogin()))
}

// maskLogin is for a registry that quotes the request in its answer.
func maskLogin(message, login string) string {
	pair, _ := base64.StdEncoding.DecodeString(login)
	user, password, _ := strings.Cut(string(pair), ":")
	return strings.NewReplacer(login, "*****", cmp.Or(password, user, login), "*****").Replace(message)
}

func (s *store) checkSpace(ctx context.Context, limits *casementv1.Images) (free uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	free, total, err := s.runtime.Space(ctx, s.pipe)
	if err != nil {
		return 0, fmt.Errorf("checking the free space: %w", err)
	}
	if keep := max(uint64(float64(total)*limits.GetEvictionPercent()/100), limits.GetEvictionBytes()) + headroom; free < keep {
		return free, reason.DiskFull.Errorf("it does not fit: the images' drive must keep %s free, or the kubelet would evict pods", inGiB(keep))
	}
	return free, nil
}

func inGiB(bytes uint64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/gib) }

// recordProgress takes a layer that is no longer listed to have arrived.
func (s *store) recordProgress(ctx context.Context, layers map[string]host.Download) {
	now, err := s.runtime.Downloads(ctx, s.pipe)
	if err != nil {
		return
	}
	for key, layer := range layers {
		layers[key] = host.Download{Done: max(layer.Done, layer.Total)}
	}
	maps.Copy(layers, now)
	s.record.DownloadedBytes = 0
	for _, layer := range layers {
		s.record.DownloadedBytes += layer.Done
	}
	_ = s.save() // Progress is not worth ending the pull for.
}

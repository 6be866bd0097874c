package v1alpha1

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// StepImages waits until the host has its pool's images.
const StepImages Step = "Images"

// ImageTimeout is imagePullTimeout or its default.
func (s *PoolSpec) ImageTimeout() time.Duration { return s.ImagePullTimeout.Or(time.Hour) }

// ImageFacts say how far a host is with its pool's images.
type ImageFacts struct {
	Wanted int32 `json:"wanted,omitempty"`
	// Present counts those that are pulled and pinned.
	Present int32 `json:"present,omitempty"`
	// Failed counts those whose last pull failed. Reason and Message are about the first.
	Failed  int32       `json:"failed,omitempty"`
	Reason  reason.Code `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
	// Pulling is the image under way, and DownloadedMiB is what containerd has downloaded since that began.
	Pulling       string `json:"pulling,omitempty"`
	DownloadedMiB int64  `json:"downloadedMiB,omitempty"`
	// Deleting is true while the host has a private image that it may no longer keep.
	Deleting bool `json:"deleting,omitempty"`
}

// Complete reports whether the host has its images, and none that it may not. f may be nil.
func (f *ImageFacts) Complete() bool { return f == nil || f.Present >= f.Wanted && !f.Deleting }

// Busy reports whether the host has work left beside trying again what has failed. f may be nil.
func (f *ImageFacts) Busy() bool { return f != nil && (f.Present+f.Failed < f.Wanted || f.Deleting) }

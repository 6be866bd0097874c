package hostfacts

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// maxImages is far above what a pool may list.
const maxImages = 1000

func imagesFrom(from *casementv1.ImageFacts) *v1alpha1.ImageFacts {
	if from == nil {
		return nil
	}
	count := func(n uint32) int32 { return int32(min(n, maxImages)) }
	images := &v1alpha1.ImageFacts{
		Wanted: count(from.GetWanted()), Present: count(from.GetPresent()), Failed: count(from.GetFailed()), Deleting: from.GetDeleting(),
		Pulling: text.Line(from.GetPulling(), maxWord), DownloadedMiB: int64(from.GetDownloadedBytes() >> 20),
	}
	if failure := from.GetFailure(); failure != nil {
		// containerd puts the cause last, after the image's name and URL.
		images.Reason, images.Message = reason.ImagePullFailed, text.Line(failure.GetMessage(), 2*maxMessage)
		if failure.GetReason() == string(reason.DiskFull) {
			images.Reason = reason.DiskFull
		}
	}
	return images
}

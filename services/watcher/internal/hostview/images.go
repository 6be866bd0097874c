package hostview

import (
	"fmt"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// Images is nil for a host that has nothing to say of them.
func (v *View) Images() *v1alpha1.ImageFacts {
	if v.Status.Facts == nil {
		return nil
	}
	return v.Status.Facts.Images
}

// ImageFault is why the host lacks one of its pool's images.
func (v *View) ImageFault() reason.Finding {
	images := v.Images()
	switch {
	case images == nil || images.Reason == "":
		return reason.Finding{}
	case images.Failed > 1:
		return images.Reason.Findingf("%d images failed, among them %s", images.Failed, images.Message)
	}
	return reason.Finding{Code: images.Reason, Message: images.Message}
}

// ImageProgress is empty unless the host is at work on its images.
func (v *View) ImageProgress() string {
	images := v.Images()
	switch {
	case !images.Busy():
		return ""
	case images.Deleting:
		return "deleting a private image"
	case images.Pulling == "":
		return fmt.Sprintf("pulling images, %d of %d done", images.Present, images.Wanted)
	}
	return fmt.Sprintf("pulling images, %d of %d done: %d MiB of %s", images.Present, images.Wanted, images.DownloadedMiB, images.Pulling)
}

package hostview

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// SlowDownload names the download that the host's operation waits for, if its configurator has told of one.
func (v *View) SlowDownload() reason.Finding {
	op := v.Status.Operation
	if v.Blocked == "" || op == nil || op.ClaimedAt == nil || op.Verb == v1alpha1.VerbDrain {
		return reason.Finding{}
	}
	return reason.Finding{Code: reason.Downloading, Message: v.Blocked}
}

package hostview

import (
	"slices"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// LacksAccess reports whether the last operation failed because the configurator has no usable SSH key, or the jump host failed it.
// That says nothing about the host or its revision.
func (v *View) LacksAccess() bool {
	retry := v.Status.Retry
	return retry != nil && (retry.Reason == reason.KeyMissing || retry.Reason == reason.KeyInvalid || retry.Reason.BlamesJumpHost())
}

// NeedsKeyMove reports whether the host may accept a key other than its pool's, and a probe would put that right.
// Only a host that has stored its ID has its keys changed.
func (v *View) NeedsKeyMove() bool {
	s := v.Status
	return v.Pool != nil && s.Facts != nil && s.Facts.HostID == s.HostID && !slices.Equal(v.Host.SSHKeys(), []string{v.Spec.SSH.KeyField()})
}

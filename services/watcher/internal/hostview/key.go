package hostview

import "github.com/casement-project/casement/api/v1alpha1/reason"

// LacksKey reports whether the last operation failed because the configurator has no usable SSH key.
// That says nothing about the host or its revision.
func (v *View) LacksKey() bool {
	retry := v.Status.Retry
	return retry != nil && (retry.Reason == reason.KeyMissing || retry.Reason == reason.KeyInvalid)
}

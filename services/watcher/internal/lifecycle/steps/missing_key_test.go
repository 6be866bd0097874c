package steps

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestAnUnusableKeyOrJumpHostFailsNoRevisionAndNoReboot(t *testing.T) {
	for _, code := range []reason.Code{
		reason.KeyMissing, reason.KeyInvalid, reason.JumpHostUnreachable, reason.JumpHostRefused, reason.JumpHostKeyChanged,
	} {
		probeFailed := failed(v1alpha1.VerbProbe, code, 9)
		check(t, Activate, table{"activating": {given(overdue, failed(v1alpha1.VerbActivate, code, 9)), "run Activate"}})
		check(t, Verify, table{"verifying": {given(overdue, unhealthy, probeFailed), "run Probe"}})
		check(t, Recheck, table{"after the soak": {given(overdue, probeFailed), "run Probe"}})
		check(t, AwaitBoot, table{"booting": {given(overdue, rebooting, probeFailed), "run Probe"}})
	}
}

func TestARebootThatAJumpHostHeldUpHasItsWholeTime(t *testing.T) {
	for code, extended := range map[reason.Code]bool{reason.JumpHostUnreachable: true, reason.Unreachable: false} {
		s := recorded(Reboot, overdue, rebooting, failed(v1alpha1.VerbReboot, code, 9))
		if s.Task.Deadline.After(now) != extended {
			t.Errorf("after %s the deadline is %v", code, s.Task.Deadline)
		}
	}
}

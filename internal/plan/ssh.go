package plan

import (
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/sshkey"
)

func validateSSH(ssh v1alpha1.SSH) error {
	if ssh.JumpHost == nil {
		return nil
	}
	if _, err := sshkey.ParsePin(ssh.JumpHost.HostKey); err != nil {
		return fmt.Errorf("spec.ssh.jumpHost.hostKey: %w", err)
	}
	return nil
}

// DiffSSH is Diff for how hosts are reached, which is no part of a plan.
func DiffSSH(before, after v1alpha1.SSH) string {
	return udiff.Unified("ssh", "ssh", sshPage(before), sshPage(after))
}

func sshPage(ssh v1alpha1.SSH) string {
	page := "key: " + ssh.KeyField() + "\n"
	if jump := ssh.JumpHost; jump != nil {
		page += fmt.Sprintf("jump host: %s\njump host's key: %s\nkey for the jump host: %s\n",
			jump.Destination(), sshkey.Fingerprint(jump.HostKey), ssh.JumpKeyField())
	}
	return page
}

package admin

import (
	"context"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sshd"
)

func TestAPoolWithItsOwnKeyBehindAJumpHost(t *testing.T) {
	r := newRig(labtest.Exclusive(t)) // A change to the key Secret has every host probed.
	first, err := lab.NewKey()
	r.Must(err)
	second, err := lab.NewKey()
	r.Must(err)
	r.Must(r.EditKeys(r.Ctx, func(fields map[string][]byte) { fields["dmz.pem"] = first.Private }))
	t.Cleanup(func() {
		r.Must(r.EditKeys(context.WithoutCancel(r.Ctx), func(fields map[string][]byte) {
			delete(fields, "dmz.pem")
			delete(fields, "previous-dmz.pem")
		}))
	})
	j, err := r.AddJumpHost()
	r.Must(err)
	jump := j.Spec()
	jump.Key = v1alpha1.PrivateKeyField
	h := r.NewHost(lab.HostOptions{})
	j.Hide(h)
	r.Must(h.Authorize(first.Public))
	awaitKey := func(key lab.Key, fields ...string) {
		t.Helper()
		r.WaitFor(h, "the host to have one key", func(record *v1alpha1.WindowsHost) bool {
			s := record.Status
			file, _ := h.ReadFile(sshd.AuthorizedKeys)
			return string(file) == string(ssh.MarshalAuthorizedKey(key.Public)) && s.Facts.LoginKey == ssh.FingerprintSHA256(key.Public) &&
				slices.Equal(s.SSHKeys, fields) && s.Reason == ""
		})
	}

	r.SetPool(func(p *v1alpha1.PoolSpec) { p.SSH = v1alpha1.SSH{Key: "dmz.pem", JumpHost: jump} })
	r.casement("check", h.DNSName, "--pool", r.Pool).succeeds("passes preflight")
	r.List(h)
	r.WaitReady(h)
	awaitKey(first, "dmz.pem")
	joined := r.WindowsHost(h).Status
	r.casement("logs", h.Name, "kubelet").succeeds(`\S`)

	r.Must(r.EditKeys(r.Ctx, func(fields map[string][]byte) {
		fields["dmz.pem"], fields["previous-dmz.pem"] = second.Private, first.Private
	}))
	awaitKey(second, "dmz.pem")

	r.SetPool(func(p *v1alpha1.PoolSpec) { p.SSH.JumpHost.HostKey = ssh.FingerprintSHA256(first.Public) })
	if s := r.WaitReason(h, reason.JumpHostKeyChanged).Status; s.OfferedHostKey != "" || s.HostKey != joined.HostKey {
		t.Errorf("the jump host's key is recorded as the host's: %q, %q", s.OfferedHostKey, s.HostKey)
	}
	r.SetPool(func(p *v1alpha1.PoolSpec) { p.SSH.JumpHost = jump })

	plan := func(key string) result {
		return r.casement("plan", "-f", r.poolFile(func(p *v1alpha1.PoolSpec) { p.SSH = v1alpha1.SSH{Key: key, JumpHost: jump} }))
	}
	plan("").succeeds("^live +"+h.DNSName+".*from dmz.pem to private-key.pem", `^\+key: private-key.pem`)
	plan("typo.pem").succeeds("has no usable typo.pem")

	other := r.Pool + "-other"
	r.Must(r.EditPool(r.Ctx, other, func(p *v1alpha1.PoolSpec) { p.SSH.JumpHost, p.Removal.MaxPercent = jump, new(int32(100)) }))
	r.Must(r.Enroll(r.Ctx, other, h))
	awaitKey(r.Key)
	if s := r.WindowsHost(h).Status; s.Revision != joined.Revision || s.UpgradedAt != nil || s.NodeIP != h.Address {
		t.Errorf("the node has changed: %s", lab.Describe(r.WindowsHost(h)))
	}
	r.Unlist(h)
	r.WaitGone(h)
	// The pool outlives the test and its key, and check --cluster would tell other tests so.
	r.SetPool(func(p *v1alpha1.PoolSpec) { p.SSH = v1alpha1.SSH{} })
}

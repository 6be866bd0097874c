package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestADownloadThatTricklesIsNamedAndCorrectingThePoolCancelsIt(t *testing.T) {
	e := labtest.Shared(t)
	serving, joining := e.Join(1)[0], e.NewHost(lab.HostOptions{})
	before := e.WindowsHost(serving).Status.Revision
	good, err := e.Publish(e.Ctx, lab.Release{Build: e.Pool})
	e.Must(err)
	slowURL := e.Downloads.TrickleURL(e.Pool + "/kubelet.exe")
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Payload = *good.DeepCopy()
		pool.Payload.Kubelet.URL = slowURL
	})
	e.WaitPool("the slow URL", func(*v1alpha1.WindowsPool) bool { return true })
	e.List(joining)
	for _, h := range []*lab.Host{serving, joining} {
		if message := e.WaitReason(h, reason.Downloading).Status.Message; !strings.Contains(message, slowURL) {
			t.Errorf("%s says %q", h.Name, message)
		}
	}

	// Left alone, the download would be given up after a minute, and fail both jobs.
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload = good })
	e.Patience = 40 * time.Second
	for _, h := range []*lab.Host{serving, joining} {
		e.WaitFor(h, "the corrected revision", func(r *v1alpha1.WindowsHost) bool {
			return r.Status.StagedRevision != "" && r.Status.StagedRevision != before || r.Status.Revision != "" && r.Status.Revision != before
		})
	}
}

func TestAWrongPayloadURLDoesNotStopKeyRotation(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Payload.Kubelet.URL += ".misspelt"
		pool.Payload.Kubelet.SHA256 = strings.Repeat("0", 64)
	})
	e.WaitReason(h, reason.PayloadUnavailable)

	next, err := lab.NewKey()
	e.Must(err)
	t.Cleanup(func() { e.Must(e.Client.Update(context.WithoutCancel(e.Ctx), keySecret(e.Key.Private, nil))) })
	e.Must(e.Client.Update(e.Ctx, keySecret(next.Private, e.Key.Private)))
	e.WaitFor(h, "the new key, beside the same reason", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Facts.LoginKey == ssh.FingerprintSHA256(next.Public) && r.Status.Reason == reason.PayloadUnavailable
	})
}

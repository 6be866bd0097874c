package ssh

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func TestAPayloadIsDownloadedAndCompressedOnceForAllHosts(t *testing.T) {
	r := newRig(t)
	var running []func() *casementv1.Outcome
	for range 4 {
		running = append(running, r.start(stage, r.newMachine().jobWithPlan()))
	}
	for _, outcome := range running {
		r.expect(outcome(), "")
	}
	blobs := must(filepath.Glob(filepath.Join(r.dir, "cache", "*", "*.zst")))
	equal(r, "compressed files", len(blobs), 1)
	first := must(os.Stat(blobs[0]))

	// With its source gone, a later host can only get what was compressed then.
	check(os.Remove(filepath.Join(r.dir, "kubelet.exe")))
	late := r.newMachine()
	r.succeeds(stage, late.jobWithPlan())
	now := must(os.Stat(blobs[0]))
	equal(r, "the kubelet is in place", late.holds(kubeletPath, kubeletBinary), true)
	equal(r, "the compressed file is the first one", os.SameFile(first, now) && first.ModTime().Equal(now.ModTime()), true)
	equal(r, "downloads_total", r.metric("downloads_total"), 1)
}

func TestAfterAnInterruptionOnlyWhatWasNotVerifiedIsSentAgain(t *testing.T) {
	r := newRig(t)
	m := r.newMachine()
	small := binary("small", 100<<10)
	job := func() *casementv1.HostAssignment {
		a := m.jobWithPlan()
		a.Request.Plan.Components = append(a.Request.Plan.Components, &casementv1.Component{
			Name: "small", Url: "file://" + r.write("small.exe", small), Sha256: digest(small), Files: []string{"small.exe"}, Folder: `C:\k\small`,
		})
		return a
	}
	// The small file arrives damaged, and the link is cut once the agent has verified the kubelet.
	m.replaceAgent(func(ctx context.Context, p *simhost.Process) int {
		if blob := hostfile.Blob(digest(small)); slices.Contains(strings.Fields(m.inbox()), blob) {
			m.write(m.inInbox(blob), []byte("damaged"))
			defer m.link.Cut()
		}
		return runAgent(ctx, p)
	})
	r.fails(stage, job(), reason.ConnectionLost)
	equal(r, "the kubelet is in place", m.holds(kubeletPath, kubeletBinary), true)
	equal(r, "a blob is left", strings.Contains(m.inbox(), ".zst"), false)

	m.impostor.Store(nil)
	equal(r, "hundreds of KiB sent", r.succeeds(stage, job()).GetBytesSent()/(100<<10), 1)
	equal(r, "the small file is in place", m.holds(`C:\k\small\small.exe`, small), true)
}

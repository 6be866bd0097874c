//go:build wine

package wine

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/sftp"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// The lab is this test's alone, since it replaces the agent as an upgrade of Casement does.
func TestLockedExecutablesCannotStopAnUpgrade(t *testing.T) {
	e := labtest.Own(t, lab.Options{})
	h := e.Join(1)[0]
	node, started := e.Node(h), e.WindowsHost(h).Status.Facts.KubeletStarted
	oldKubelet, oldAgent := only(e, h, `\kubelet.exe`, ""), only(e, h, ".exe", `\Casement\agent\`)
	for _, running := range []string{oldKubelet, oldAgent} {
		err := overwrite(h, running)
		if status, ok := errors.AsType[*sftp.StatusError](err); !ok || status.FxCode() != sftp.ErrSSHFxFailure {
			t.Fatalf("writing to %s gives %v, want SSH_FX_FAILURE", running, err)
		}
	}
	// From here on they stay locked even when they no longer run.
	e.Must(h.Fault(e.Ctx, "lock-binaries", true))

	e.Must(e.ReplaceAgent(e.Ctx, "next"))
	e.Must(e.RestartServices(e.Ctx))
	revision := e.WindowsHost(h).Status.Revision
	e.Release(lab.Release{Build: "next"})
	e.WaitFor(h, "the next revision", func(record *v1alpha1.WindowsHost) bool { return record.Status.Revision != revision })
	awaitServing(e, h)

	status := e.WindowsHost(h).Status
	if facts := status.Facts; status.Failure != nil || facts.AgentOutdated || !facts.KubeletStarted.After(started.Time) || e.Node(h).UID != node.UID {
		t.Errorf("want a new agent and a new kubelet under the same Node, got %+v with failure %v", facts, status.Failure)
	}
	// Once the lab lets go of them, what is still locked is what runs.
	e.Must(h.Fault(e.Ctx, "lock-binaries", false))
	kubelets, err := h.Find(`\kubelet.exe`)
	e.Must(err)
	for _, kubelet := range kubelets {
		if runs := overwrite(h, kubelet) != nil; runs == (kubelet == oldKubelet) || len(kubelets) != 2 {
			t.Errorf("of %q, %s runs is %t", kubelets, kubelet, runs)
		}
	}
}

// only returns the one file whose path ends in suffix and holds part.
func only(e *labtest.Env, h *lab.Host, suffix, part string) string {
	e.T.Helper()
	paths, err := h.Find(suffix)
	e.Must(err)
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, part) }); len(paths) != 1 {
		e.T.Fatalf("want one %s*%s, got %q", part, suffix, paths)
	}
	return paths[0]
}

// overwrite opens a file for writing over SFTP, as an upload in place begins.
func overwrite(h *lab.Host, path string) error {
	conn, err := h.DialSSH()
	if err != nil {
		return err
	}
	defer conn.Close()
	files, err := sftp.NewClient(conn)
	if err != nil {
		return err
	}
	defer files.Close()
	file, err := files.OpenFile("/"+strings.ReplaceAll(path, `\`, "/"), os.O_WRONLY)
	if err != nil {
		return err
	}
	return file.Close()
}

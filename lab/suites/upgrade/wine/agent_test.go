//go:build upgrade

package wine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/suites/upgrade/release"
)

func TestMain(m *testing.M) {
	// The tests have no network, which the build may need.
	if _, err := release.Build(context.Background()); err != nil {
		log.Fatal(err)
	}
	labtest.Main(m, lab.Options{Kind: lab.Wine})
}

func TestTheReleasesAgentIsReplacedWhileTheKubeletRunsOn(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	old := release.Start(e)
	h := e.Join(1)[0]
	e.Must(checkResidentAgent(e, h, old.AgentPath))
	before := observe(e, h)

	old.Stop()
	old.Upgrade()
	e.Eventually("today's agent", func() error { return checkResidentAgent(e, h, e.AgentPath) })
	replaced := time.Now()
	e.Eventually("the Lease to be renewed", func() error {
		var lease coordinationv1.Lease
		err := e.Client.Get(e.Ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: h.Name}, &lease)
		if err == nil && !lease.Spec.RenewTime.After(replaced) {
			err = fmt.Errorf("it is from %s", lease.Spec.RenewTime)
		}
		return err
	})
	e.WaitFor(h, "the host to be up to date", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Facts.Healthy && meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionUpToDate)
	})
	e.WaitReady(h)
	if after := observe(e, h); after != before {
		t.Errorf("the node was disturbed:\nbefore %+v\nafter  %+v", before, after)
	}

	t.Log("Today's agent ends the release's wrappers, and deletes both agents.")
	e.Unlist(h)
	e.WaitGone(h)
	if h.Kill(e.Ctx, "kubelet.exe") == nil {
		t.Error("the kubelet was still running")
	}
	if _, err := os.Stat(h.Path(`C:\ProgramData\Casement`)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Casement's folder is still there: %v", err)
	}
}

// observation is what a drain, a restart or a new join would change.
type observation struct {
	node, revision, kubeletStarted string
	upgraded                       bool
}

var processStart = regexp.MustCompile(`(?m)^process_start_time_seconds .*$`)

func observe(e *labtest.Env, h *lab.Host) observation {
	e.T.Helper()
	status := e.WindowsHost(h).Status
	seen := observation{node: string(e.Node(h).UID), revision: status.Revision, upgraded: status.UpgradedAt != nil}
	e.Eventually("the kubelet's own word on when it started", func() error {
		metrics, err := h.AskKubelet(e.Ctx, "/metrics/slis")
		if seen.kubeletStarted = processStart.FindString(metrics); err == nil && seen.kubeletStarted == "" {
			err = errors.New("its metrics do not say")
		}
		return err
	})
	return seen
}

var binaryPath = regexp.MustCompile(`C:\\[^" ]+\.exe`)

// checkResidentAgent says whether the resident service's binary is a copy of a local file.
func checkResidentAgent(e *labtest.Env, h *lab.Host, file string) error {
	command, queryErr := h.Wine.Run(e.Ctx, "reg", "query", `HKLM\System\CurrentControlSet\Services\casement-agent`, "/v", "ImagePath")
	binary := binaryPath.FindString(command)
	if queryErr != nil || binary == "" {
		return errors.Join(fmt.Errorf("the service's command is %q", command), queryErr)
	}
	have, haveErr := h.ReadFile(binary)
	want, wantErr := os.ReadFile(file)
	if err := errors.Join(haveErr, wantErr); err != nil {
		return err
	}
	if !bytes.Equal(have, want) {
		return fmt.Errorf("%s is another agent", binary)
	}
	return nil
}

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sshd"
)

// atFirstChange calls do just before a host's first change of some kind. Its error fails that change.
func atFirstChange(h *lab.Host, kind string, do func() error) {
	var once sync.Once
	h.Sim.Intercept(func(change simhost.Change) (err error) {
		if change.Kind == kind {
			once.Do(func() { err = do() })
		}
		return err
	})
}

func TestTheContainersFeatureTakesOneRebootWhichOnlyANewBootConfirms(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	// The old boot goes on answering for a while after it is asked to end.
	h.Sim.Set(func(s *simhost.Settings) { s.FeatureNeedsReboot, s.ShutdownDelay = true, 3*time.Second })
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "service-create" && h.Sim.Boots() == 1 {
			t.Errorf("%s was installed before the reboot", change.Target)
		}
		if change.Kind == "reboot" {
			if record, err := e.Record(e.Ctx, h); err != nil || record.Status.Task.BootID != "1" || record.Status.Task.Reboots != 1 {
				t.Errorf("the reboot was not recorded first: %v", err)
			}
		}
		return nil
	})
	e.List(h)
	e.WaitReady(h)
	if boots, features := h.Sim.Boots(), h.Sim.Settings().Features; boots != 2 || !slices.Contains(features, "Containers") {
		t.Errorf("the host booted %d times, and has the features %v", boots, features)
	}
}

func TestAHostThatAlwaysAsksForARebootGetsThree(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	h.Sim.Set(func(s *simhost.Settings) { s.FeatureNeedsReboot = true })
	// Windows has rolled the feature back whenever the agent looks.
	h.Sim.Intercept(func(simhost.Change) error {
		h.Sim.Set(func(s *simhost.Settings) { s.Features = nil })
		return nil
	})
	e.List(h)
	if status := e.WaitReason(h, reason.RebootLimit).Status; h.Sim.Boots() != 4 || status.Operation != nil {
		t.Errorf("the host booted %d times, and has the operation %v", h.Sim.Boots(), status.Operation)
	}

	// An administrator mends it, and takes the next step that the reason gives.
	h.Sim.Intercept(nil)
	h.Reboot()
	ask(e, h, v1alpha1.ActionRetry, "true")
	e.WaitReady(h)
}

func TestEveryShellProfileAndUserJoinsAndLeavesThroughDroppedConnections(t *testing.T) {
	e := labtest.Shared(t)
	accounts := map[*lab.Host]sshd.Account{}
	for _, ssh := range []sshd.Behaviour{
		{PowerShell: true, Preamble: "Willkommen, J\x94rg\r\n", Accounts: []sshd.Account{{Name: `CORP\jörg`, Profile: `C:\Users\Jörg Müller`}}},
		{Old: true, Accounts: []sshd.Account{{Name: "josé@corp.test", Profile: `C:\Users\José (R&D)`}}},
	} {
		accounts[e.NewHost(lab.HostOptions{SSH: ssh})] = ssh.Accounts[0]
	}
	hosts := slices.Collect(maps.Keys(accounts))
	entries, before := map[string]string{}, map[*lab.Host]map[string]string{}
	for h, account := range accounts {
		entries[h.DNSName], before[h] = "username="+account.Name+"\npool="+e.Pool, e.Files(h)
		atFirstChange(h, "service-create", func() error { h.Link().Cut(); return nil })
	}
	e.Must(e.EditEntries(e.Ctx, entries))
	e.WaitReady(hosts...)

	for _, h := range hosts {
		atFirstChange(h, "service-delete", func() error { h.Link().Cut(); return nil })
	}
	e.Unlist(hosts...)
	e.WaitGone(hosts...)
	for _, h := range hosts {
		checkCleaned(e, h, before[h])
	}
}

func TestAJoinGoesOnWhenTheLinkComesBack(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	atFirstChange(h, "service-start", func() error {
		defer h.Link().Cut()
		return h.SetLink(link.Refusing)
	})
	e.List(h)
	if status := e.WaitReason(h, reason.ConnectionRefused).Status; status.Phase != v1alpha1.PhaseJoining {
		t.Errorf("the host is %s", status.Phase)
	}
	e.Must(h.SetLink(link.Up))
	e.WaitReady(h)
}

func TestAFailureInAnotherLanguageAndCodePageIsReportedAndRetried(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "feature" {
			return errors.New("Das Ger\x84t ist nicht bereit (error 21)")
		}
		return nil
	})
	e.List(h)
	if message := e.WaitReason(h, reason.AgentFailed).Status.Message; !strings.Contains(message, "ist nicht bereit (error 21)") {
		t.Errorf("the cause is not in: %s", message)
	}
	h.Sim.Intercept(nil)
	e.WaitReady(h)
}

func TestAHalfBuiltNodeGetsNoPodThoughItIsReady(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Exporter = &v1alpha1.Exporter{} })
	h := e.NewHost(lab.HostOptions{})
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "service-start" && change.Target == "windows_exporter" {
			return errors.New("the last service does not start")
		}
		return nil
	})
	e.List(h)
	e.WaitReason(h, reason.ServiceFailed)
	e.Eventually("Casement's taint to be all that holds the Node back", func() error {
		var node corev1.Node
		err := e.Client.Get(e.Ctx, client.ObjectKey{Name: h.Name}, &node)
		taints := len(node.Spec.Taints)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.NodeTaintJoining })
		if err == nil && (len(node.Spec.Taints) == taints || !lab.Serving(&node)) {
			err = fmt.Errorf("of %d taints, the others are %v", taints, node.Spec.Taints)
		}
		return err
	})
	h.Sim.Intercept(nil)
	e.WaitReady(h)
}

func TestADataRootOnAnotherDriveIsRestrictedExcludedAndCleaned(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Host = v1alpha1.HostSettings{DataRoot: `D:\k8s`, DefenderExclusions: true}
	})
	h := e.NewHost(lab.HostOptions{})
	e.Must(h.WriteFile(`D:\k8s\theirs.txt`, nil))
	before := e.Files(h)
	e.List(h)
	e.WaitReady(h)

	if onC, err := h.Find("kubelet.exe"); len(onC) > 0 || err != nil {
		t.Errorf("C: has %v: %v", onC, err)
	}
	for dir, want := range map[string]string{
		`D:\k8s\casement\bin`: host.RestrictedSDDL, `D:\k8s\containerd`: host.RestrictedSDDL, `D:\k8s\kubelet`: host.RestrictedSDDL,
		`D:\k8s\kubelet\pods`: host.PodVolumesSDDL, `C:\var\log`: host.RestrictedSDDL, `D:\k8s`: simhost.DefaultSDDL,
	} {
		if got, err := h.Sim.Host().Files.Security(dir); got != want {
			t.Errorf("%s has the access list %s, want %s: %v", dir, got, want, err)
		}
	}
	if got := slices.Sorted(maps.Keys(h.Sim.List(simhost.Exclusions))); !slices.Equal(got, []string{`D:\k8s\casement\bin`, `D:\k8s\containerd`}) {
		t.Errorf("Defender passes over %v", got)
	}

	e.Unlist(h)
	e.WaitGone(h)
	checkCleaned(e, h, before)
	left, err := os.ReadDir(h.Path(`D:\k8s`))
	if exclusions := h.Sim.List(simhost.Exclusions); len(left) != 1 || left[0].Name() != "theirs.txt" || len(exclusions) > 0 {
		t.Errorf("D: still has %v, and Defender passes over %v: %v", left, exclusions, err)
	}
}

package e2e

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestPreflightNamesEveryFaultAtOnceAndChangesNothing(t *testing.T) {
	e := labtest.Shared(t)
	e.Release(lab.Release{KubeletVersion: "v1.28.0"})
	h := e.NewHost(lab.HostOptions{Hostname: "BAD_NAME", DNSName: "bad-name.lab.test"})
	sound := h.Sim.Settings()
	h.Sim.Set(func(s *simhost.Settings) {
		s.Build, s.Architecture, s.FreeBytes, s.ClockOffset, s.StaticAddressUnprotected = 14393, "arm64", 1<<30, -time.Hour, true
		s.Reach = func(string) error { return errors.New("no route") }
	})
	services := h.Sim.Host().Services
	e.Must(services.Create(host.ServiceConfig{Name: "docker", Command: []string{`C:\dockerd.exe`}}))
	before := e.Files(h)
	h.Sim.Intercept(func(change simhost.Change) error {
		if !strings.Contains(change.Target, hostfile.Directory) {
			t.Errorf("a refused host was changed: %s %s", change.Kind, change.Target)
		}
		return nil
	})

	e.Must(e.EditEntries(e.Ctx, map[string]string{h.DNSName: lab.Entry(e.Pool, "nodeIP="+e.NewAddress())}))
	status := e.WaitReason(h, reason.PreflightFailed).Status
	for _, fault := range []string{
		"build 14393", "arm64", "clock is off by about 1h", `"bad_name" cannot be a node name`, "is not one of the host's addresses",
		"GiB of disk", "cannot reach the API server", "installed: docker", "DeviceLessNicDisabled", "kubelet v1.28.0 is more than 3",
	} {
		if !strings.Contains(status.Message, fault) {
			t.Errorf("%q is not in the message: %s", fault, status.Message)
		}
	}
	after := e.Files(h)
	maps.DeleteFunc(after, func(path, _ string) bool { return strings.Contains(path, hostfile.Directory) })
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("its files differ (-before +after):\n%s", diff)
	}

	h.Sim.Intercept(nil)
	h.Sim.Set(func(s *simhost.Settings) { *s = sound })
	e.Must(services.Delete("docker"))
	e.Release(lab.Release{})
	e.WaitPool("the newer kubelet", func(*v1alpha1.WindowsPool) bool { return true })
	e.Must(e.EditEntries(e.Ctx, map[string]string{h.DNSName: lab.Entry(e.Pool, "nodeName=good-name")}))
	e.WaitReady(h)
}

func TestPreflightNamesAnOrdinaryUserBesideOtherFaults(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host.DataRoot = `E:\k8s` })
	h := e.NewHost(lab.HostOptions{})
	h.Sim.Set(func(s *simhost.Settings) { s.Administrator = false })
	e.List(h)
	message := e.WaitReason(h, reason.PreflightFailed).Status.Message
	if !strings.Contains(message, "is not an administrator") || !strings.Contains(message, `the drive E:\ cannot be used`) {
		t.Errorf("want the user and the drive in: %s", message)
	}
}

func TestLongTwinNamesAndSeveralAddressesMakeTheRightNodes(t *testing.T) {
	e := labtest.Shared(t)
	// The names are the same for the 15 characters that NetBIOS keeps.
	dialled, chosen := e.NewHost(lab.HostOptions{Hostname: "Build-Server-Frankfurt-01"}), e.NewHost(lab.HostOptions{Hostname: "Build-Server-Frankfurt-02"})
	want := map[*lab.Host]string{dialled: dialled.Address, chosen: e.NewAddress()}
	for h, third := range map[*lab.Host]string{dialled: e.NewAddress(), chosen: want[chosen]} {
		routed := e.NewAddress()
		h.Sim.Set(func(s *simhost.Settings) {
			s.Addresses, s.DefaultRouteAddress = []string{routed, h.Address, third}, routed
		})
	}
	e.Must(e.EditEntries(e.Ctx, map[string]string{dialled.DNSName: lab.Entry(e.Pool), chosen.DNSName: lab.Entry(e.Pool, "nodeIP="+want[chosen])}))
	e.WaitReady(dialled, chosen)

	for h, nodeIP := range want {
		wanted := []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP}, {Type: corev1.NodeHostName, Address: h.Name}}
		if diff := cmp.Diff(wanted, e.Node(h).Status.Addresses); diff != "" {
			t.Errorf("the addresses of %s (-want +got):\n%s", h.Name, diff)
		}
	}
}

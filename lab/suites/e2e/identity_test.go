package e2e

import (
	"testing"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sshd"
)

func checkNoServices(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	services, err := h.Sim.Host().Services.Names()
	if e.Must(err); len(services) > 0 {
		e.T.Errorf("%s was given the services %v", h.DNSName, services)
	}
}

func TestANewcomerWithATakenNodeNameIsRefusedUntilItGetsAnother(t *testing.T) {
	e := labtest.Shared(t)
	first := e.Join(1)[0]
	history := watchNodes(e, first)
	second := e.NewHost(lab.HostOptions{Hostname: first.Name})
	e.List(second)
	waitEntry(e, second.DNSName, v1alpha1.PhaseRefused, reason.NodeNameTaken)
	checkNoServices(e, second)

	e.Must(e.EditEntries(e.Ctx, map[string]string{second.DNSName: lab.Entry(e.Pool, "nodeName="+first.Name+"-b")}))
	e.WaitReady(first, second)
	history.check(0, first)
}

func TestACloneIsRefusedAndGetsNoWorkAtTheOriginalsAddress(t *testing.T) {
	e := labtest.Shared(t)
	original := e.Join(1)[0]
	history, revision := watchNodes(e, original), e.WindowsHost(original).Status.Revision
	original.PowerOff()
	clone := e.NewHost(lab.HostOptions{CloneOf: original})
	e.Must(original.PowerOn(e.Ctx))
	e.List(clone)
	waitEntry(e, clone.DNSName, v1alpha1.PhaseRefused, reason.ClonedHost)

	// The two swap addresses, and there is work for the original's entry.
	e.DNS.Set(original.DNSName, clone.Address)
	e.DNS.Set(clone.DNSName, original.Address)
	e.Release(lab.Release{Build: "next"})
	e.WaitReason(original, reason.WrongHost)
	lookAt(e, clone)
	waitEntry(e, clone.DNSName, v1alpha1.PhaseDuplicate, reason.Duplicate)
	for _, h := range []*lab.Host{original, clone} {
		if kubelets, err := h.Find(`\kubelet.exe`); err != nil || len(kubelets) != 1 {
			t.Errorf("%s has the kubelets %v (%v), want only the old one", h.DNSName, kubelets, err)
		}
	}
	if running := processOf(e, clone, "kubelet.exe"); running.PID != 0 || e.WindowsHost(original).Status.Revision != revision {
		t.Errorf("the clone runs %v, or the original's record has moved on", running)
	}
	history.check(0, original)

	e.DNS.Set(clone.DNSName, clone.Address)
	e.DNS.Set(original.DNSName, original.Address)
	e.Unlist(clone)
	waitEntryGone(e, clone.DNSName)
	waitUpToDate(e, original)
	history.check(1, original)
}

func TestANodeThatCasementDidNotCreateIsNeitherTakenOverNorDeleted(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	foreign := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}
	create(e, foreign)
	history := watchNodes(e, h)

	e.List(h)
	e.WaitReason(h, reason.NodeNameTaken)
	e.Unlist(h)
	waitEntryGone(e, h.DNSName)

	history.check(0, h)
	checkNoServices(e, h)
	if id := e.Node(h).Labels[v1alpha1.NodeLabelHostID]; id != "" {
		t.Errorf("the Node was labelled as host %s", id)
	}
}

func TestAChangedHostKeyStopsEverythingUntilItIsTrusted(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	history := watchNodes(e, h)
	e.Must(h.Fault(e.Ctx, "new-host-key", true))
	lookAt(e, h)
	sent := len(h.Commands())
	e.Release(lab.Release{Build: "next"})

	key, err := h.HostKey(sshd.Ed25519)
	e.Must(err)
	ask(e, h, v1alpha1.ActionTrust, ssh.FingerprintSHA256(e.Key.Public))
	status := lookAt(e, h).Status
	if status.Reason != reason.HostKeyChanged || status.OfferedHostKey != ssh.FingerprintSHA256(key) || len(h.Commands()) > sent {
		t.Fatalf("the host shows %s and key %s, and was sent %q", status.Reason, status.OfferedHostKey, h.Commands()[sent:])
	}
	history.check(0, h)

	ask(e, h, v1alpha1.ActionTrust, status.OfferedHostKey)
	waitUpToDate(e, h)
	history.check(1, h)
}

func TestAHostKeyCanBePinnedInAdvance(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHost(lab.HostOptions{})
	pin := func(key string) {
		e.Must(e.EditEntries(e.Ctx, map[string]string{h.DNSName: lab.Entry(e.Pool, "hostKey="+key)}))
	}
	pin(ssh.FingerprintSHA256(e.Key.Public))
	e.WaitReason(h, reason.HostKeyChanged)
	if len(h.Commands()) > 0 {
		t.Errorf("a machine with another key was sent %q", h.Commands())
	}

	key, err := h.HostKey(sshd.ECDSA)
	e.Must(err)
	pin(string(ssh.MarshalAuthorizedKey(key)))
	e.WaitReady(h)
}

func TestADeletedNodeRegistersAgain(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	old := e.Node(h)
	e.Must(e.Client.Delete(e.Ctx, old))
	e.WaitReady(h)
	if node := e.Node(h); node.UID == old.UID || node.Labels[v1alpha1.NodeLabelHostID] != old.Labels[v1alpha1.NodeLabelHostID] {
		t.Errorf("want a new Node of the same host, got %v", node.ObjectMeta)
	}
}

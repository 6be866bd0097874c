package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestThreeHostsJoinAtOnceAndTheirTokensDie(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.NewHosts(3)
	var held []*heldKubelet
	for _, h := range hosts {
		held = append(held, holdKubelet(e, h))
	}
	e.List(hosts...)

	// No kubelet goes on until all three have started, so joining in turn would never end.
	var tokens []string
	for _, kubelet := range held {
		token := kubelet.token()
		if err := useToken(e, token); err != nil {
			t.Fatalf("a join token does not work even before the join: %v", err)
		}
		tokens = append(tokens, token)
	}
	for _, kubelet := range held {
		kubelet.release()
	}
	e.WaitReady(hosts...)

	for i, h := range hosts {
		for _, signer := range []string{certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.KubeletServingSignerName} {
			e.Eventually("a certificate from "+signer, func() error { return checkIssuedByApprover(e, h.Name, signer) })
		}
		e.Eventually("the kubelet to answer over verified TLS", func() error {
			_, err := h.AskKubelet(e.Ctx, "/healthz")
			return err
		})
		e.Eventually("the join token to stop working", func() error {
			if err := useToken(e, tokens[i]); !apierrors.IsUnauthorized(err) {
				return errors.Join(errors.New("it is not refused"), err)
			}
			return nil
		})
		node := e.Node(h)
		if node.Labels[corev1.LabelOSStable] != "windows" || node.Labels["node.openshift.io/os_id"] != "Windows" {
			t.Errorf("%s has labels %v", h.Name, node.Labels)
		}
		if want := []corev1.Taint{{Key: "os", Value: "Windows", Effect: corev1.TaintEffectNoSchedule}}; !slices.Equal(node.Spec.Taints, want) {
			t.Errorf("%s has taints %v, want %v", h.Name, node.Spec.Taints, want)
		}
	}
}

func TestBrokenHostsSayWhatToFixAndHoldUpNoOther(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.NewHosts(4)
	unreachable, refusing, healthy := hosts[0], hosts[1], hosts[2:]
	e.Must(unreachable.Fault(e.Ctx, "unreachable", true))
	stranger, err := lab.NewKey()
	e.Must(err)
	e.Must(refusing.Authorize(stranger.Public))

	e.List(hosts...)
	e.WaitReady(healthy...)

	for _, c := range []struct {
		host   *lab.Host
		reason reason.Code
		advice string
	}{
		{unreachable, reason.Unreachable, "firewall"},
		{refusing, reason.KeyRefused, "administrators_authorized_keys"},
	} {
		status := e.WaitReason(c.host, c.reason).Status
		if status.Phase != v1alpha1.PhasePending || !strings.Contains(status.Message, c.advice) {
			t.Errorf("%s is %s with message %q; want Pending and a word on %s", c.host.Name, status.Phase, status.Message, c.advice)
		}
	}
}

func TestAWrongChecksumIsRefusedBeforeTheHostChanges(t *testing.T) {
	e := labtest.Shared(t)
	// A release of its own, so that no other test has put it in the configurator's cache.
	payload := e.Release(lab.Release{Build: t.Name()})
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload.Kubelet.SHA256 = strings.Repeat("0", 64) })
	h := e.NewHost(lab.HostOptions{})
	e.List(h)

	status := e.WaitReason(h, reason.ChecksumMismatch).Status
	if !strings.Contains(status.Message, payload.Kubelet.SHA256) {
		t.Errorf("the message %q does not give the digest that was found", status.Message)
	}
	if changes := h.Sim.Changes(); changes != 0 {
		t.Errorf("the host was changed %d times, by commands %q", changes, h.Commands())
	}

	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload = payload })
	e.WaitReady(h)
}

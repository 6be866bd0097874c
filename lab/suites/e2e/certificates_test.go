package e2e

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAJoinTokenIsGoodOnlyForItsOwnNodeName(t *testing.T) {
	e := labtest.Shared(t)
	short, long := e.NewHost(lab.HostOptions{Hostname: "TOKEN-1"}), e.NewHost(lab.HostOptions{Hostname: "TOKEN-10"})
	shortKubelet, longKubelet := holdKubelet(e, short), holdKubelet(e, long)
	e.List(short, long)
	asShort, asLong := e.Cluster.WithToken(shortKubelet.token()), e.Cluster.WithToken(longKubelet.token())

	// Both joins are open, so each name is one that Casement expects a request for.
	for what, request := range map[string]*certificatesv1.CertificateSigningRequest{
		"a longer name":   submit(e, asShort, clientRequest(e, long.Name)),
		"a shorter name":  submit(e, asLong, clientRequest(e, short.Name)),
		"an unknown name": submit(e, asShort, clientRequest(e, "token-2")),
	} {
		if got := awaitDecision(e, request); got != certificatesv1.CertificateDenied {
			t.Errorf("a request for %s was %s", what, got)
		}
	}

	shortKubelet.release()
	longKubelet.release()
	e.WaitReady(short, long)
}

func TestAServingCertificateNamesOnlyItsOwnHost(t *testing.T) {
	e := labtest.Shared(t)
	short, long := e.NewHost(lab.HostOptions{Hostname: "SERVE-1"}), e.NewHost(lab.HostOptions{Hostname: "SERVE-10"})
	e.List(short, long)
	e.WaitReady(short, long)
	pem, err := short.ReadFile(`C:\var\lib\kubelet\pki\kubelet-client-current.pem`)
	e.Must(err)
	asShort := rest.AnonymousClientConfig(e.Cluster.REST)
	asShort.CertData, asShort.KeyData = pem, pem

	ask := func(dnsName, address string) *certificatesv1.CertificateSigningRequest {
		return submit(e, asShort, servingRequest(e, short.Name, dnsName, net.ParseIP(address)))
	}
	public := e.NewAddress()
	refused := map[string]*certificatesv1.CertificateSigningRequest{
		"another host's address":   ask(short.Name, long.Address),
		"the API server's address": ask(short.Name, e.Address),
		"an address that none has": ask(short.Name, e.NewAddress()),
		"another host's name":      ask(long.Name, short.Address),
		"a Service's name":         ask("kubernetes.default.svc", short.Address),
	}
	notYetAllowed := ask(short.Name, public)
	if got := awaitDecision(e, ask(short.Name, short.Address)); got != certificatesv1.CertificateApproved {
		t.Errorf("a request for its own name and address was %s", got)
	}

	// This one is approved only when it is looked at again, by when the earlier ones have had their turn.
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationServingNames, public)
	e.Must(e.Client.Patch(e.Ctx, e.WindowsHost(short), client.RawPatch(types.MergePatchType, patch)))
	if got := awaitDecision(e, notYetAllowed); got != certificatesv1.CertificateApproved {
		t.Errorf("a request for an annotated address was %s", got)
	}
	for what, request := range refused {
		if conditions := reread(e, request).Status.Conditions; len(conditions) > 0 {
			t.Errorf("a request for %s is not left pending: %v", what, conditions)
		}
	}
}

func TestAnotherApproversDenialShowsOnTheHostUntilACertificateIsIssued(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	e.Eventually("a serving certificate", func() error { return checkIssuedByApprover(e, h.Name, certificatesv1.KubeletServingSignerName) })
	asNode := rest.CopyConfig(e.Cluster.REST)
	asNode.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + h.Name, Groups: []string{"system:nodes"}}

	// Creation times are in whole seconds, so a request may not count as later than the first certificate.
	address := net.ParseIP(e.NewAddress())
	e.Eventually("the denial on the host", func() error {
		if s := e.WindowsHost(h).Status; s.Reason == reason.CertificateNotIssued && strings.Contains(s.Message, "(Rival)") {
			return nil
		}
		request := submit(e, asNode, servingRequest(e, h.Name, h.Name, address))
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
			{Type: certificatesv1.CertificateDenied, Status: corev1.ConditionTrue, Reason: "Rival"},
		}
		e.Must(e.Client.SubResource("approval").Update(e.Ctx, request))
		return errors.New("the host does not show it")
	})
	awaitDecision(e, submit(e, asNode, servingRequest(e, h.Name, h.Name, net.ParseIP(h.Address))))
	e.WaitFor(h, "no reason", func(record *v1alpha1.WindowsHost) bool { return record.Status.Reason == "" })
}

func TestALinuxNodesRequestsAreLeftAlone(t *testing.T) {
	e := labtest.Shared(t)
	as := func(user string, groups ...string) *rest.Config {
		config := rest.CopyConfig(e.Cluster.REST)
		config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
		return config
	}
	allowBootstrap(e, "system:bootstrappers")
	requests := []*certificatesv1.CertificateSigningRequest{
		submit(e, as("system:bootstrap:abcdef", "system:bootstrappers"), clientRequest(e, "linux-1")),
		submit(e, as("system:node:linux-1", "system:nodes"), servingRequest(e, "linux-1", "linux-1", net.ParseIP(e.NewAddress()))),
	}

	// The approver has had its turn at those two once it has decided two later ones.
	h := e.Join(1)[0]
	e.Eventually("a serving certificate", func() error { return checkIssuedByApprover(e, h.Name, certificatesv1.KubeletServingSignerName) })

	for _, before := range requests {
		if now := reread(e, before); now.ResourceVersion != before.ResourceVersion {
			t.Errorf("the request by %s was changed: %v", now.Spec.Username, now.Status.Conditions)
		}
	}
}

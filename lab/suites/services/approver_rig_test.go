package services

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509/pkix"
	"net"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	csrapprover "github.com/casement-project/casement/services/csr-approver"
)

const (
	clientSigner  = certificatesv1.KubeAPIServerClientKubeletSignerName
	servingSigner = certificatesv1.KubeletServingSignerName
)

// approverRig runs approvers. Each sees every CSR, so these tests do not run in parallel.
type approverRig struct {
	*rig
	metrics   prometheus.Gatherers
	questions journal[*casementv1.AuthorizeRequest]
}

func newApproverRig(t *testing.T, replicas int) *approverRig {
	a := &approverRig{rig: newRig(t)}
	check(t, shared.Cluster.Client.CertificatesV1().CertificateSigningRequests().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	for range replicas {
		registry := prometheus.NewRegistry()
		a.metrics = append(a.metrics, registry)
		deps := csrapprover.Deps{NATS: a.connect(bus.Approver), Kube: a.account(bus.Approver), Log: a.log, Metrics: registry}
		a.start(func(ctx context.Context) error {
			return csrapprover.Run(ctx, csrapprover.Config{Namespace: lab.Namespace}, deps)
		})
	}
	return a
}

func (a *approverRig) metric(name string, values ...string) (sum float64) {
	for _, registry := range a.metrics {
		sum += metric(a.t, registry, name, values...)
	}
	return sum
}

// answer plays the watcher.
func (a *approverRig) answer(authorize func(*casementv1.AuthorizeRequest) *casementv1.AuthorizeResponse) {
	check(a.t, bus.Serve(a.t.Context(), a.watcher, bus.Authorize, "", func(
		_ context.Context, _ bus.User, q *casementv1.AuthorizeRequest,
	) *casementv1.AuthorizeResponse {
		a.questions.add(q)
		return authorize(q)
	}))
}

// fleet maps each of Casement's nodes to the credential ids, names and addresses that are its own.
type fleet map[string][]string

func (f fleet) authorize(q *casementv1.AuthorizeRequest) *casementv1.AuthorizeResponse {
	own, known := f[q.GetNodeName()]
	if !known {
		return &casementv1.AuthorizeResponse{}
	}
	answer := &casementv1.AuthorizeResponse{Host: q.GetNodeName() + ".lab.test"}
	if id := q.GetCredentialId(); id != "" && !slices.Contains(own, id) {
		answer.Objection = &casementv1.Failure{Reason: "CredentialMismatch", Message: "the token is another's"}
	}
	for _, name := range slices.Concat(q.GetDnsNames(), q.GetIpAddresses()) {
		if !slices.Contains(own, name) {
			answer.Objection = &casementv1.Failure{Reason: "NameNotOwned", Message: name + " is another's"}
		}
	}
	return answer
}

// joinToken returns a new token of the join account, and the id by which the API server knows it.
func joinToken(t *testing.T) (*rest.Config, string) {
	config, err := shared.Cluster.AsServiceAccount(t.Context(), lab.Namespace, v1alpha1.JoinServiceAccount)
	check(t, err)
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: config.BearerToken}}
	check(t, shared.Client.Create(t.Context(), review))
	return config, review.Status.User.Extra["authentication.kubernetes.io/credential-id"][0]
}

func asNode(name string) *rest.Config {
	config := rest.CopyConfig(shared.Cluster.REST)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + name, Groups: []string{"system:nodes"}}
	return config
}

// ask is a kubelet's certificate request.
type ask struct {
	signer, node string
	names        []string
	rsa          bool
}

func (a *approverRig) submit(as *rest.Config, r ask) *certificatesv1.CertificateSigningRequest {
	usages := []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	if r.signer == servingSigner {
		usages[1] = certificatesv1.UsageServerAuth
	}
	var key crypto.Signer
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if r.rsa {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
		usages = append(usages, certificatesv1.UsageKeyEncipherment)
	}
	check(a.t, err)
	var names []string
	var addresses []net.IP
	for _, name := range r.names {
		if ip := net.ParseIP(name); ip != nil {
			addresses = append(addresses, ip)
		} else {
			names = append(names, name)
		}
	}
	request, err := certutil.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + r.node, Organization: []string{"system:nodes"}}, names, addresses)
	check(a.t, err)
	csr, err := kubernetes.NewForConfigOrDie(as).CertificatesV1().CertificateSigningRequests().Create(a.t.Context(), &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
		Spec:       certificatesv1.CertificateSigningRequestSpec{Request: request, SignerName: r.signer, Usages: usages},
	}, metav1.CreateOptions{})
	check(a.t, err)
	return csr
}

// state is "Pending", or each condition's type and reason.
func (a *approverRig) state(csr *certificatesv1.CertificateSigningRequest) (state string) {
	now, err := shared.Cluster.Client.CertificatesV1().CertificateSigningRequests().Get(a.t.Context(), csr.Name, metav1.GetOptions{})
	check(a.t, err)
	if *csr = *now; len(csr.Status.Conditions) == 0 {
		return "Pending"
	}
	for _, c := range csr.Status.Conditions {
		state += string(c.Type) + ": " + c.Reason
	}
	return state
}

const approved = "Approved: CasementApproved"

func (a *approverRig) want(csr *certificatesv1.CertificateSigningRequest, want string) {
	a.t.Helper()
	eventually(a.t, "a decision", func() bool { return want == "Pending" || a.state(csr) != "Pending" })
	if got := a.state(csr); got != want {
		a.t.Fatalf("got %q, want %q: %+v", got, want, csr.Status.Conditions)
	}
}

// awaitQuestions waits until the watcher has been asked about a node so many times.
func (a *approverRig) awaitQuestions(node string, count int) {
	eventually(a.t, "questions about "+node, func() bool {
		return len(slices.DeleteFunc(a.questions.all(), func(q *casementv1.AuthorizeRequest) bool { return q.GetNodeName() != node })) >= count
	})
}

func (a *approverRig) awaitEvent(csr *certificatesv1.CertificateSigningRequest) (found *casementv1.Event) {
	eventually(a.t, "the decision's event", func() bool {
		for _, found = range a.events.all() {
			if found.GetCertificate().GetRequest() == csr.Name {
				return true
			}
		}
		return false
	})
	return found
}

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// heldKubelet is a host's kubelet, stopped after it has started and before it
// has used its join token.
type heldKubelet struct {
	e       *labtest.Env
	host    *lab.Host
	started atomic.Bool
	release func()
}

func holdKubelet(e *labtest.Env, h *lab.Host) *heldKubelet {
	released := make(chan struct{})
	k := &heldKubelet{e: e, host: h, release: sync.OnceFunc(func() { close(released) })}
	e.T.Cleanup(k.release)
	h.Sim.Intercept(func(change simhost.Change) error {
		if len(change.By) > 0 && strings.HasSuffix(change.By[0], `\kubelet.exe`) {
			k.started.Store(true)
			<-released
		}
		return nil
	})
	return k
}

// token waits for the kubelet to start, and reads the join token from the host's disk.
func (k *heldKubelet) token() string {
	k.e.T.Helper()
	k.e.Eventually("the kubelet of "+k.host.Name, func() error {
		if !k.started.Load() {
			return errors.New("it has not started")
		}
		return nil
	})
	config, err := clientcmd.LoadFromFile(k.host.Path(`C:\var\lib\kubelet\bootstrap-kubeconfig`))
	k.e.Must(err)
	return config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token
}

func useToken(e *labtest.Env, token string) error {
	reviews := kubernetes.NewForConfigOrDie(e.Cluster.WithToken(token)).AuthenticationV1().SelfSubjectReviews()
	_, err := reviews.Create(e.Ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	return err
}

// allowBootstrap lets a group ask for certificates, as kubeadm does for its tokens.
func allowBootstrap(e *labtest.Env, group string) {
	e.Must(e.Client.Create(e.Ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "bootstrap-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:node-bootstrapper"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}},
	}))
}

func clientRequest(e *labtest.Env, node string) certificatesv1.CertificateSigningRequestSpec {
	return request(e, node, certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.UsageClientAuth, nil, nil)
}

func servingRequest(e *labtest.Env, node, dnsName string, address net.IP) certificatesv1.CertificateSigningRequestSpec {
	return request(e, node, certificatesv1.KubeletServingSignerName, certificatesv1.UsageServerAuth, []string{dnsName}, []net.IP{address})
}

func request(e *labtest.Env, node, signer string, usage certificatesv1.KeyUsage, names []string, addresses []net.IP) certificatesv1.CertificateSigningRequestSpec {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	e.Must(err)
	data, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, names, addresses)
	e.Must(err)
	return certificatesv1.CertificateSigningRequestSpec{Request: data, SignerName: signer, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, usage}}
}

func submit(e *labtest.Env, as *rest.Config, spec certificatesv1.CertificateSigningRequestSpec) (created *certificatesv1.CertificateSigningRequest) {
	e.T.Helper()
	requests := kubernetes.NewForConfigOrDie(as).CertificatesV1().CertificateSigningRequests()
	// A new role binding takes a moment to count.
	e.Eventually("the request to be accepted", func() (err error) {
		created, err = requests.Create(e.Ctx, &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}, Spec: spec}, metav1.CreateOptions{})
		return err
	})
	return created
}

func reread(e *labtest.Env, request *certificatesv1.CertificateSigningRequest) *certificatesv1.CertificateSigningRequest {
	var now certificatesv1.CertificateSigningRequest
	e.Must(e.Client.Get(e.Ctx, client.ObjectKeyFromObject(request), &now))
	return &now
}

func awaitDecision(e *labtest.Env, request *certificatesv1.CertificateSigningRequest) certificatesv1.RequestConditionType {
	e.T.Helper()
	e.Eventually("a decision", func() error {
		if request = reread(e, request); len(request.Status.Conditions) == 0 {
			return fmt.Errorf("the request for %s by %s is pending", subjectOf(request), request.Spec.Username)
		}
		return nil
	})
	return request.Status.Conditions[0].Type
}

func subjectOf(request *certificatesv1.CertificateSigningRequest) string {
	block, _ := pem.Decode(request.Spec.Request)
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err.Error()
	}
	return parsed.Subject.CommonName
}

// checkIssuedByApprover takes the API server's record of who wrote the approval.
func checkIssuedByApprover(e *labtest.Env, node, signer string) error {
	var requests certificatesv1.CertificateSigningRequestList
	e.Must(e.Client.List(e.Ctx, &requests, client.MatchingFields{"spec.signerName": signer}))
	err := fmt.Errorf("%s has been issued none", node)
	for _, request := range requests.Items {
		if subjectOf(&request) != "system:node:"+node || len(request.Status.Certificate) == 0 {
			continue
		}
		for _, writer := range request.ManagedFields {
			if writer.Subresource != "approval" {
				continue
			}
			if writer.Manager == "casement-csr-approver" {
				return nil
			}
			err = fmt.Errorf("%s was approved by %s", request.Name, writer.Manager)
		}
	}
	return err
}

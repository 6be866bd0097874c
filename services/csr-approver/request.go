package csrapprover

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	clientSigner  = certificatesv1.KubeAPIServerClientKubeletSignerName
	servingSigner = certificatesv1.KubeletServingSignerName

	nodePrefix = "system:node:"
	nodesGroup = "system:nodes"
	// The API server sets this from the requester's token, over any value that the requester gives.
	credentialKey = "authentication.kubernetes.io/credential-id"
)

// kind is what a request is for.
type kind string

const (
	join    kind = "join"
	renewal kind = "renewal"
	serving kind = "serving"
)

// request is a CSR that may be Casement's, with all that can be known of it without the watcher.
type request struct {
	kind kind
	// node is the requester or, for a join, the name asked for.
	node string
	// fault rules out approval.
	fault error
	// question is for the watcher. It is nil when no answer could matter.
	question *casementv1.AuthorizeRequest
}

// kindOf goes only by what the API server has authenticated. It returns "" for a CSR that cannot be Casement's.
func kindOf(csr *certificatesv1.CertificateSigningRequest, joinUser string) kind {
	switch {
	case csr.Spec.Username == joinUser:
		return join
	case !strings.HasPrefix(csr.Spec.Username, nodePrefix) || !slices.Contains(csr.Spec.Groups, nodesGroup):
		return ""
	case csr.Spec.SignerName == clientSigner:
		return renewal
	case csr.Spec.SignerName == servingSigner:
		return serving
	}
	return ""
}

func inspect(csr *certificatesv1.CertificateSigningRequest, k kind) request {
	if k == join {
		return inspectJoin(csr)
	}
	r := request{kind: k, node: strings.TrimPrefix(csr.Spec.Username, nodePrefix)}
	// Even a faulty request needs the watcher's answer: another's node is not ours to deny.
	r.question = &casementv1.AuthorizeRequest{NodeName: r.node}
	parsed, err := parse(csr, k)
	switch {
	case err != nil:
		r.fault = err
	case parsed.Subject.CommonName != csr.Spec.Username:
		r.fault = reason.NameNotOwned.Errorf("%s asked for a certificate for %s", csr.Spec.Username, parsed.Subject.CommonName)
	case k == serving:
		r.question.DnsNames = parsed.DNSNames
		for _, ip := range parsed.IPAddresses {
			r.question.IpAddresses = append(r.question.IpAddresses, ip.String())
		}
	}
	return r
}

// inspectJoin leaves no question for a faulty request, because asking spends the token.
func inspectJoin(csr *certificatesv1.CertificateSigningRequest) request {
	if csr.Spec.SignerName != clientSigner {
		return request{kind: join, fault: fmt.Errorf("a join token is good only for signer %s", clientSigner)}
	}
	parsed, err := parse(csr, join)
	if err != nil {
		return request{kind: join, fault: err}
	}
	r := request{kind: join, node: strings.TrimPrefix(parsed.Subject.CommonName, nodePrefix)}
	ids := csr.Spec.Extra[credentialKey]
	if len(ids) != 1 || ids[0] == "" {
		r.fault = reason.CredentialMismatch.Errorf("the request was not made with a join token")
		return r
	}
	r.question = &casementv1.AuthorizeRequest{NodeName: r.node, CredentialId: ids[0], RequestUid: string(csr.UID)}
	return r
}

// parse accepts only what a kubelet would ask for.
func parse(csr *certificatesv1.CertificateSigningRequest, k kind) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(csr.Spec.Request)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return nil, errors.New("the request is not a PEM certificate request")
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err == nil {
		err = parsed.CheckSignature()
	}
	if err != nil {
		return nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	for _, err := range []error{checkSubject(parsed), checkUsages(csr.Spec.Usages, k), checkNames(parsed, k)} {
		if err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func checkSubject(r *x509.CertificateRequest) error {
	node, ok := strings.CutPrefix(r.Subject.CommonName, nodePrefix)
	if !ok || len(validation.IsDNS1123Subdomain(node)) > 0 {
		return errors.New("the common name is not system:node: and a node's name")
	}
	if len(r.Subject.Names) != 2 || !slices.Equal(r.Subject.Organization, []string{nodesGroup}) {
		return errors.New("the subject must hold only the common name and the organization system:nodes")
	}
	return nil
}

func checkUsages(usages []certificatesv1.KeyUsage, k kind) error {
	purpose := certificatesv1.UsageClientAuth
	if k == serving {
		purpose = certificatesv1.UsageServerAuth
	}
	// Only RSA keys ask for key encipherment.
	if !sets.New(usages...).Delete(certificatesv1.UsageKeyEncipherment).Equal(sets.New(certificatesv1.UsageDigitalSignature, purpose)) {
		return fmt.Errorf("the usages must be digital signature and %s, with or without key encipherment", purpose)
	}
	return nil
}

func checkNames(r *x509.CertificateRequest, k kind) error {
	named := len(r.DNSNames)+len(r.IPAddresses) > 0
	switch {
	case len(r.EmailAddresses)+len(r.URIs) > 0:
		return errors.New("a kubelet's certificate has no email address or URI")
	case k == serving && !named:
		return errors.New("a serving certificate needs a DNS name or an IP address")
	case k != serving && named:
		return errors.New("a client certificate has no DNS name or IP address")
	}
	return nil
}

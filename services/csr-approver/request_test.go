package csrapprover

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const joinUser = "system:serviceaccount:casement:casement-join"

type draft struct {
	x509.CertificateRequest
	certificatesv1.CertificateSigningRequestSpec
	damaged bool
}

// build returns a kubelet's request of the given kind, after an edit.
func build(t *testing.T, k kind, edit func(*draft)) *certificatesv1.CertificateSigningRequest {
	var d draft
	d.Subject = pkix.Name{CommonName: "system:node:win-1", Organization: []string{nodesGroup}}
	d.Username, d.Groups, d.SignerName = "system:node:win-1", []string{nodesGroup}, clientSigner
	d.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	switch k {
	case join:
		d.Username, d.Groups, d.Extra = joinUser, nil, map[string]certificatesv1.ExtraValue{credentialKey: {"JTI=1"}}
	case serving:
		d.SignerName, d.Usages[1], d.DNSNames = servingSigner, certificatesv1.UsageServerAuth, []string{"win-1"}
	}
	edit(&d)
	der, err := x509.CreateCertificateRequest(rand.Reader, &d.CertificateRequest, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	if d.damaged {
		der[len(der)-10]++
	}
	d.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	return &certificatesv1.CertificateSigningRequest{Spec: d.CertificateSigningRequestSpec}
}

func TestOnlyAKubeletsRequestIsApprovedThoughTheWatcherAuthorizesAll(t *testing.T) {
	const malformed, ignored = "RequestMalformed", ""
	all := []kind{join, renewal, serving}
	for name, c := range map[string]struct {
		kinds []kind
		edit  func(*draft)
		want  string
	}{
		"as a kubelet asks":        {all, func(*draft) {}, approvedReason},
		"with key encipherment":    {all, func(d *draft) { d.Usages = append(d.Usages, certificatesv1.UsageKeyEncipherment) }, approvedReason},
		"another usage":            {all, func(d *draft) { d.Usages = append(d.Usages, certificatesv1.UsageCertSign) }, malformed},
		"a usage missing":          {all, func(d *draft) { d.Usages = d.Usages[:1] }, malformed},
		"a second organization":    {all, func(d *draft) { d.Subject.Organization = []string{nodesGroup, "admins"} }, malformed},
		"another subject field":    {all, func(d *draft) { d.Subject.Country = []string{"NO"} }, malformed},
		"not a node's name":        {all, func(d *draft) { d.Subject.CommonName = "admin" }, malformed},
		"an empty node name":       {all, func(d *draft) { d.Subject.CommonName = nodePrefix }, malformed},
		"an email address":         {all, func(d *draft) { d.EmailAddresses = []string{"a@example.com"} }, malformed},
		"a URI":                    {all, func(d *draft) { d.URIs = []*url.URL{{Scheme: "spiffe", Host: "a"}} }, malformed},
		"a wrong signature":        {all, func(d *draft) { d.damaged = true }, malformed},
		"a client with an address": {[]kind{join, renewal}, func(d *draft) { d.IPAddresses = []net.IP{{192, 0, 2, 1}} }, malformed},
		"a server with no name":    {[]kind{serving}, func(d *draft) { d.DNSNames = nil }, malformed},
		"a join for serving":       {[]kind{join}, func(d *draft) { d.SignerName = servingSigner }, malformed},
		"a join with no token":     {[]kind{join}, func(d *draft) { d.Extra = nil }, "CredentialMismatch"},
		"for a longer name":        {[]kind{renewal, serving}, func(d *draft) { d.Subject.CommonName += "0" }, "NameNotOwned"},
		"a node's other signer":    {[]kind{renewal, serving}, func(d *draft) { d.SignerName = "example.com/ovn" }, ignored},
		"outside the nodes' group": {[]kind{renewal, serving}, func(d *draft) { d.Groups = nil }, ignored},
		"another join account":     {all, func(d *draft) { d.Username = "system:serviceaccount:other:casement-join" }, ignored},
	} {
		for _, k := range c.kinds {
			csr := build(t, k, c.edit)
			var r request
			var d decision
			if found := kindOf(csr, joinUser); found != "" {
				r = inspect(csr, found)
				d, _ = decide(r, &casementv1.AuthorizeResponse{Host: "host"})
			}
			if d.reason != c.want || d.approved != (c.want == approvedReason) {
				t.Errorf("%s, %s: got %+v, want %q", name, k, d, c.want)
			}
			if k == join && !d.approved && r.question != nil {
				t.Errorf("%s: a faulty request would spend its token", name)
			}
		}
	}
}

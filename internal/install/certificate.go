package install

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/internal/certbundle"
	"github.com/casement-project/casement/internal/pki"
)

const (
	caCertField = "ca.crt"
	// caKeyField stays in the Secret, so that a name can be added without giving every site a new CA. No pod mounts it.
	caKeyField = "ca.key"

	renewBefore = pki.CertificateLife / 2
)

// newAuthority returns a Secret's data with a new CA in it.
func newAuthority(name string, now time.Time) (map[string][]byte, error) {
	ca, err := pki.NewAuthority(name, now)
	return map[string][]byte{caCertField: ca.Cert, caKeyField: ca.Key}, err
}

// issue puts a new certificate and key in data, signed by the CA that is there.
func issue(data map[string][]byte, names []string, now time.Time) error {
	pair, err := pki.Issue(pki.Pair{Cert: data[caCertField], Key: data[caKeyField]}, names, now)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", caCertField, caKeyField, err)
	}
	data[corev1.TLSCertKey] = pair.Cert
	data[corev1.TLSPrivateKeyKey] = pair.Key
	return verify(data, names, now)
}

// due reports whether data's certificate should be issued again.
func due(data map[string][]byte, names []string, now time.Time) bool {
	return verify(data, names, now.Add(renewBefore)) != nil
}

// verify says why a client that trusts data's CA would refuse its certificate, at that time, under one of the names.
func verify(data map[string][]byte, names []string, at time.Time) error {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("%s and %s: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: at}
	if err := certbundle.AddToPool(options.Roots, caCertField, data[caCertField]); err != nil {
		return err
	}
	options.Intermediates.AppendCertsFromPEM(data[corev1.TLSCertKey])
	for _, options.DNSName = range names {
		if _, err := pair.Leaf.Verify(options); err != nil {
			return err
		}
	}
	return nil
}

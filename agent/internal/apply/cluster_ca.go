package apply

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// maxCABundle is more than a plan can carry.
const maxCABundle = 1 << 20

// changesAuthorities is false if the cluster's CA file differs only in certificates that sign nothing. OpenShift's bundle also
// holds the ingress certificate, whose renewal must not restart every node's network at once.
func (a *Applier) changesAuthorities(file *casementv1.File) bool {
	old, err := a.Disk.Read(file.GetPath(), maxCABundle)
	if err != nil {
		return true
	}
	before := authorities(old)
	return len(before) == 0 || !slices.Equal(before, authorities(file.GetContent()))
}

// authorities returns a bundle's blocks, sorted, without the certificates that some CA issued to a server.
func authorities(bundle []byte) []string {
	var found []string
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil || certificate.IsCA || bytes.Equal(certificate.RawIssuer, certificate.RawSubject) {
			found = append(found, string(block.Bytes))
		}
	}
	slices.Sort(found)
	return found
}

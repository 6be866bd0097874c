package plan

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
)

// maxLive keeps a whole plan inside one NATS message, with room for the revision.
const maxLive = 832 << 10

// Live is the part of a plan that changes without a drain. It holds secrets and is never stored.
type Live struct {
	Files            []File   `json:"files,omitempty"`
	RootCertificates [][]byte `json:"rootCertificates,omitempty"`
	// ClusterAddresses are the networks that the exporter's firewall rule admits.
	ClusterAddresses []string `json:"clusterAddresses,omitempty"`

	hash string
}

// Secrets are the contents of those that a pool names.
type Secrets struct {
	RegistryAuth []byte
	ExporterCert []byte
	ExporterKey  []byte
	// Salt is the UID of the Secret that RegistryAuth is from.
	Salt string
}

// NewLive renders the live part.
func NewLive(spec v1alpha1.PoolSpec, cluster Cluster, secrets Secrets) (*Live, error) {
	live := &Live{Files: []File{{Path: caPath, Content: cluster.CA}, {Path: clientCAPath, Content: cluster.KubeletClientCA}}}
	if err := live.trust(cluster.TrustedCAs); err != nil {
		return nil, fmt.Errorf("the cluster's trusted CAs: %w", err)
	}
	if err := live.trust(spec.TrustedCAs); err != nil {
		return nil, fmt.Errorf("spec.trustedCAs: %w", err)
	}
	var bundle []byte
	for _, der := range live.RootCertificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	if len(bundle) > 0 {
		live.Files = append(live.Files, File{Path: trustedCAsPath, Content: string(bundle)})
	}

	auth := map[string]string{}
	if err := errors.Join(readAuth(auth, cluster.RegistryAuth), readAuth(auth, secrets.RegistryAuth)); err != nil {
		return nil, err
	}
	for _, r := range registries(spec.Registries, cluster.Registries) {
		file, err := hostsFile(r, auth, len(bundle) > 0)
		if err != nil {
			return nil, err
		}
		live.Files = append(live.Files, file)
	}
	exporter, err := exporterFiles(secrets.ExporterCert, secrets.ExporterKey)
	if err != nil {
		return nil, err
	}
	if live.ClusterAddresses, err = exporterClients(spec.Exporter, cluster); err != nil {
		return nil, err
	}
	live.Files = slices.Concat(live.Files, exporter, cloudFiles(cluster))
	if size := live.size(); size > maxLive {
		return nil, fmt.Errorf("mirrors and CAs take %d KiB; the limit is %d KiB", size>>10, maxLive>>10)
	}
	live.hash = salted(digest(live), secrets.Salt)
	return live, nil
}

// Hash names what a host with this node IP should have. The address counts because it too changes without a drain.
func (l *Live) Hash(nodeIP string) string { return l.hash + "/" + nodeIP }

// CheckCertificates reports whether a bundle is PEM certificates and nothing else.
func CheckCertificates(bundle string) error { return new(Live).trust(bundle) }

func (l *Live) trust(bundle string) error {
	rest, found := []byte(bundle), 0
	for block, after := pem.Decode(rest); block != nil; block, after = pem.Decode(after) {
		found++
		if block.Type != "CERTIFICATE" {
			return fmt.Errorf("block %d is a %s, not a certificate", found, strings.ToLower(block.Type))
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Errorf("certificate %d: %w", found, err)
		}
		if !slices.ContainsFunc(l.RootCertificates, func(der []byte) bool { return bytes.Equal(der, block.Bytes) }) {
			l.RootCertificates = append(l.RootCertificates, block.Bytes)
		}
	}
	// The decoder passes over a damaged block in silence.
	if found != strings.Count(bundle, "-----BEGIN") || (found == 0 && strings.TrimSpace(bundle) != "") {
		return errors.New("not every certificate is whole PEM")
	}
	return nil
}

func (l *Live) size() int {
	size := 0
	for _, f := range l.Files {
		size += len(f.Path) + len(f.Content)
	}
	for _, der := range l.RootCertificates {
		size += len(der)
	}
	return size
}

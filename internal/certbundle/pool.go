package certbundle

import (
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
)

// ForKubernetes leaves out the certificates that Kubernetes' programs cannot parse. One of them in its client CAs stops a kubelet.
func (b Bundle) ForKubernetes() Bundle {
	kept := Bundle{Faults: slices.Clone(b.Faults)}
	for i, der := range b.Certificates {
		switch parsed, err := x509.ParseCertificate(der); {
		case err != nil:
			kept.Faults = append(kept.Faults, fmt.Errorf("certificate %d cannot be parsed: %w", i+1, err))
		case parsed.SerialNumber.Sign() < 0: // Casement's go.mod allows it, and theirs does not.
			kept.Faults = append(kept.Faults, fmt.Errorf("certificate %d has a negative serial number", i+1))
		default:
			kept.Add(der)
		}
	}
	return kept
}

// AddToPool adds a bundle to a pool, and fails only if it has no usable certificate. It logs what it leaves out under the name.
func AddToPool(pool *x509.CertPool, name string, data []byte) error {
	b := Parse(data)
	added := false
	for i, der := range b.Certificates {
		parsed, err := x509.ParseCertificate(der)
		if err != nil {
			b.Faults = append(b.Faults, fmt.Errorf("certificate %d cannot be parsed: %w", i+1, err))
			continue
		}
		pool.AddCert(parsed)
		added = true
	}
	switch {
	case !added && len(b.Faults) == 0:
		return errors.New(name + " holds no certificate")
	case !added:
		return fmt.Errorf("%s holds no certificate: %s", name, b.Problems())
	case len(b.Faults) > 0:
		slog.Warn("part of a CA bundle is left out", "bundle", name, "cause", b.Problems())
	}
	return nil
}

// AddFileToPool is AddToPool for a file.
func AddFileToPool(pool *x509.CertPool, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return AddToPool(pool, path, data)
}

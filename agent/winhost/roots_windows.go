package winhost

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/casement-project/casement/agent/host"
)

const certificateEncoding = windows.X509_ASN_ENCODING | windows.PKCS_7_ASN_ENCODING

type roots struct{}

// withRoot opens the machine's own root store, without what group policy and Windows Update
// add to it. found is the store's copy of the certificate, or nil.
func withRoot(der string, use func(store windows.Handle, given, found *windows.CertContext) error) error {
	if der == "" {
		return errors.New("the certificate is empty")
	}
	given, err := windows.CertCreateCertificateContext(certificateEncoding, &[]byte(der)[0], uint32(len(der)))
	if err != nil {
		return explain(fmt.Errorf("%w: %w", host.ErrBadCertificate, err))
	}
	defer free(given)
	name := windows.StringToUTF16Ptr("ROOT")
	store, err := windows.CertOpenStore(windows.CERT_STORE_PROV_SYSTEM_REGISTRY, 0, 0, windows.CERT_SYSTEM_STORE_LOCAL_MACHINE, uintptr(unsafe.Pointer(name)))
	if err != nil {
		return explain(fmt.Errorf("opening the root store: %w", err))
	}
	defer func() { _ = windows.CertCloseStore(store, 0) }()
	// By thumbprint, since two clusters' CAs can share a name and a serial number.
	sum := sha1.Sum([]byte(der))
	thumbprint := windows.CryptHashBlob{Size: sha1.Size, Data: &sum[0]}
	found, _ := windows.CertFindCertificateInStore(store, certificateEncoding, 0, windows.CERT_FIND_SHA1_HASH, unsafe.Pointer(&thumbprint), nil)
	if found != nil {
		defer free(found)
	}
	return explain(use(store, given, found))
}

func free(certificate *windows.CertContext) { _ = windows.CertFreeCertificateContext(certificate) }

func (roots) Has(_ context.Context, der string) (has bool, err error) {
	err = withRoot(der, func(_ windows.Handle, _, found *windows.CertContext) error {
		has = found != nil
		return nil
	})
	return has, err
}

func (roots) Add(_ context.Context, der string) error {
	return withRoot(der, func(store windows.Handle, given, found *windows.CertContext) error {
		if found != nil {
			return nil
		}
		return windows.CertAddCertificateContextToStore(store, given, windows.CERT_STORE_ADD_ALWAYS, nil)
	})
}

func (roots) Remove(_ context.Context, der string) error {
	return withRoot(der, func(_ windows.Handle, _, found *windows.CertContext) error {
		if found == nil {
			return nil
		}
		// Deleting frees the context that it is given.
		return windows.CertDeleteCertificateFromStore(windows.CertDuplicateCertificateContext(found))
	})
}

package certbundle

import (
	"crypto/x509/pkix"
	"encoding/asn1"
)

// certificate is the outline of an X.509 certificate. crypto/x509 also judges the values, and refuses old roots that Windows trusts.
type certificate struct {
	Raw    asn1.RawContent
	Signed struct {
		Version   int `asn1:"optional,explicit,default:0,tag:0"`
		Serial    asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
		Issuer    []asn1.RawValue
		Validity  struct{ NotBefore, NotAfter asn1.RawValue }
		Subject   []asn1.RawValue
		PublicKey struct {
			Algorithm pkix.AlgorithmIdentifier
			Key       asn1.BitString
		}
	}
	Algorithm pkix.AlgorithmIdentifier
	Signature asn1.BitString
}

// pkcs7 is the start of a .p7b file, which is how Windows exports a chain.
type pkcs7 struct {
	Type       asn1.ObjectIdentifier
	SignedData struct {
		Version      int
		Digests      asn1.RawValue
		Content      asn1.RawValue
		Certificates []certificate `asn1:"tag:0"`
	} `asn1:"explicit,tag:0"`
}

// certificatesIn returns nothing unless all of der is one certificate or one PKCS #7 list.
func certificatesIn(der []byte) [][]byte {
	var one certificate
	if rest, err := asn1.Unmarshal(der, &one); err == nil && len(rest) == 0 {
		return [][]byte{one.Raw}
	}
	var list pkcs7
	if rest, err := asn1.Unmarshal(der, &list); err != nil || len(rest) > 0 {
		return nil
	}
	var all [][]byte
	for _, c := range list.SignedData.Certificates {
		all = append(all, c.Raw)
	}
	return all
}

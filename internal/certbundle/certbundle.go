// Package certbundle reads bundles of CA certificates as Windows tools, editors and copying leave them.
package certbundle

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/casement-project/casement/internal/text"
)

// Bundle is what could be read of a bundle.
type Bundle struct {
	// Certificates are DER, in their order and with no repeats.
	Certificates [][]byte
	// Faults names each part that was left out, and quotes none.
	Faults []error
}

var (
	// boundary need not start a line, which encoding/pem demands.
	boundary = regexp.MustCompile(`-----(BEGIN|END) ([A-Z0-9 #]{1,40})-----`)
	// spacing includes line breaks that are still escaped, as when copied out of JSON.
	spacing = regexp.MustCompile(`[\s\p{Z}\x{feff}]|\\[rn]`)

	certificateLabels = []string{"CERTIFICATE", "X509 CERTIFICATE", "PKCS7", "PKCS #7 SIGNED DATA"}
)

// Parse reads PEM in UTF-8 or UTF-16, or a binary .cer or .p7b file. Text outside the blocks is passed over.
func Parse(data []byte) Bundle {
	var b Bundle
	if b.add(data) {
		return b
	}
	content, err := text.Decode(data)
	if err != nil {
		// The comments may be in any code page, and the files that were joined in different encodings. The blocks are ASCII.
		content = strings.ReplaceAll(string(data), "\x00", "")
	}
	found := blocks(content)
	for i, block := range found {
		if fault := b.addBlock(block); fault != "" {
			b.Faults = append(b.Faults, fmt.Errorf("block %d %s", i+1, fault))
		}
	}
	if len(found) == 0 && spacing.ReplaceAllString(content, "") != "" {
		b.Faults = append(b.Faults, errors.New("it has no -----BEGIN CERTIFICATE----- line"))
	}
	return b
}

// block is one PEM block. Its body is empty if one of its boundaries is missing.
type block struct{ label, body string }

func blocks(content string) []block {
	var all []block
	bodyStart := -1
	for _, at := range boundary.FindAllStringSubmatchIndex(content, -1) {
		kind, label := content[at[2]:at[3]], content[at[4]:at[5]]
		switch {
		case kind == "BEGIN":
			all = append(all, block{label: label})
			bodyStart = at[1]
		case bodyStart < 0:
			all = append(all, block{label: label})
		default:
			all[len(all)-1].body = content[bodyStart:at[0]]
			bodyStart = -1
		}
	}
	return all
}

// addBlock returns what is wrong with a block, in words that follow its name.
func (b *Bundle) addBlock(block block) string {
	if !slices.Contains(certificateLabels, block.label) {
		return fmt.Sprintf("is labelled %s, not CERTIFICATE", block.label)
	}
	if block.body == "" {
		return "is cut short: it lacks its BEGIN or its END line"
	}
	der, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(spacing.ReplaceAllString(block.body, ""), "="))
	if err != nil || !b.add(der) {
		return "is damaged: it is not a whole certificate"
	}
	return ""
}

// add reports whether der is a certificate, or a PKCS #7 list of them.
func (b *Bundle) add(der []byte) bool {
	found := certificatesIn(der)
	b.Add(found...)
	return len(found) > 0
}

// Add adds the certificates that the bundle lacks.
func (b *Bundle) Add(certificates ...[]byte) {
	for _, der := range certificates {
		if !slices.ContainsFunc(b.Certificates, func(have []byte) bool { return bytes.Equal(have, der) }) {
			b.Certificates = append(b.Certificates, der)
		}
	}
}

// PEM returns the certificates in the plain form that every program reads.
func (b Bundle) PEM() string {
	var out strings.Builder
	for _, der := range b.Certificates {
		out.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return out.String()
}

// Problems lists the faults on one line, and is empty if there are none.
func (b Bundle) Problems() string {
	var all []string
	for _, fault := range b.Faults {
		all = append(all, fault.Error())
	}
	return strings.Join(all, ", and ")
}

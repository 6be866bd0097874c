// Package sshkey reads SSH keys in the forms that people paste, and says what is wrong with the rest.
package sshkey

import (
	"bytes"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
)

// maxKeyFile is several times the size of a 16,384-bit RSA key in UTF-16.
const maxKeyFile = 128 << 10

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ParsePrivate reads an unencrypted key in OpenSSH, PKCS#1, PKCS#8 or EC form.
// Its errors carry reason.KeyInvalid and quote nothing from the file.
func ParsePrivate(data []byte) (ssh.Signer, error) {
	if len(data) > maxKeyFile {
		return nil, reason.KeyInvalid.Errorf("the file is too large to be a key")
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, reason.KeyInvalid.Errorf("%w", err)
	}
	data = trimLines([]byte(lineEnds.Replace(decoded)))
	// openssl puts EC PARAMETERS before the key, and a bundle may start with a certificate.
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return parseBlock(block)
		}
	}
	return nil, reason.KeyInvalid.Errorf("%s", whatItIs(data))
}

// Fingerprints maps each file to the fingerprint of its private key, or to nothing if it holds no usable one.
func Fingerprints(files map[string][]byte) map[string]string {
	all := make(map[string]string, len(files))
	for name, data := range files {
		all[name] = ""
		if signer, err := ParsePrivate(data); err == nil {
			all[name] = ssh.FingerprintSHA256(signer.PublicKey())
		}
	}
	return all
}

func parseBlock(block *pem.Block) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(pem.EncodeToMemory(block))
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case locked || block.Type == "ENCRYPTED PRIVATE KEY":
		return nil, reason.KeyInvalid.Errorf("the key is protected by a passphrase")
	case err != nil:
		// The parser's own errors may quote the key.
		return nil, reason.KeyInvalid.Errorf("the key is damaged, or is not an Ed25519, ECDSA or RSA key")
	}
	return signer, nil
}

func whatItIs(data []byte) string {
	_, _, _, _, notAuthorizedKey := ssh.ParseAuthorizedKey(data)
	switch {
	case len(data) == 0:
		return "the file is empty"
	case bytes.HasPrefix(data, []byte("PuTTY-User-Key-File")):
		return "the key is a PuTTY file; export it from PuTTYgen as an OpenSSH key"
	case bytes.Contains(data, []byte("PRIVATE KEY")):
		return "the key is cut short, or its line breaks are lost"
	case notAuthorizedKey == nil || bytes.Contains(data, []byte("PUBLIC KEY")):
		return "the key is a public key, not a private one"
	case bytes.Contains(data, []byte("BEGIN CERTIFICATE")):
		return "the file is a certificate, not a private key"
	}
	return "the file holds no private key"
}

// trimLines undoes what Windows line endings and YAML indentation do to a key.
func trimLines(data []byte) []byte {
	var clean []byte
	for line := range bytes.Lines(bytes.TrimSpace(data)) {
		clean = append(append(clean, bytes.TrimSpace(line)...), '\n')
	}
	return clean
}

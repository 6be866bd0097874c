package sshkey

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

var (
	edKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	edPublic = must(ssh.NewPublicKey(edKey.Public()))
	openSSH  = string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(edKey, ""))))
)

func TestEveryFormOfAKeySurvivesWindowsEditors(t *testing.T) {
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 2048)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	forms := map[string]struct {
		key  crypto.Signer
		text string
	}{
		"OpenSSH":        {edKey, openSSH},
		"PKCS#1":         {rsaKey, armor("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey))},
		"PKCS#8 RSA":     {rsaKey, armor("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(rsaKey)))},
		"PKCS#8 Ed25519": {edKey, armor("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(edKey)))},
		"EC":             {ecKey, armor("EC PARAMETERS", []byte{6, 0}) + armor("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ecKey)))},
	}
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(s string) string { return must(unicode.UTF16(order, bom).NewEncoder().String(s)) }
	}
	edits := map[string]func(string) string{
		"as it is":          func(s string) string { return s },
		"CRLF":              func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":                func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":               func(s string) string { return "\ufeff" + s },
		"no final newline":  strings.TrimSpace,
		"indented":          func(s string) string { return "\n  " + strings.ReplaceAll(s, "\n", " \n  ") },
		"UTF-16":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian": utf16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, form := range forms {
		for editName, edit := range edits {
			signer, err := ParsePrivate([]byte(edit(form.text)))
			if err != nil || !PinOf(must(ssh.NewPublicKey(form.key.Public()))).Matches(signer.PublicKey()) {
				t.Errorf("%s, %s: not the same key: %v", name, editName, err)
			}
		}
	}
}

func TestAWrongFileIsNamedAndNeverQuoted(t *testing.T) {
	secret := []byte("secret secret secret secret")
	for _, c := range []struct{ file, want string }{
		{" \r\n", "the file is empty"},
		{"s\x00e\x00", "line 1 is not UTF-8, or UTF-16 with a byte-order mark: save it as UTF-8"},
		{"secret", "the file holds no private key"},
		{strings.Repeat("A", maxKeyFile+1), "the file is too large to be a key"},
		{Authorized(edPublic) + " me@here", "the key is a public key, not a private one"},
		{armor("PUBLIC KEY", secret), "the key is a public key, not a private one"},
		{"---- BEGIN SSH2 PUBLIC KEY ----\nAAAA\n", "the key is a public key, not a private one"},
		{armor("CERTIFICATE", secret), "the file is a certificate, not a private key"},
		{"PuTTY-User-Key-File-3: ssh-ed25519\r\n", "the key is a PuTTY file; export it from PuTTYgen as an OpenSSH key"},
		{string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(edKey, "", secret)))), "the key is protected by a passphrase"},
		{armor("ENCRYPTED PRIVATE KEY", secret), "the key is protected by a passphrase"},
		{string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}})), "the key is protected by a passphrase"},
		{openSSH[:200], "the key is cut short, or its line breaks are lost"},
		{armor("RSA PRIVATE KEY", secret), "the key is damaged, or is not an Ed25519, ECDSA or RSA key"},
	} {
		if _, err := ParsePrivate([]byte(c.file)); reason.Of(err, "") != reason.KeyInvalid || err.Error() != c.want {
			t.Errorf("got %v, want KeyInvalid: %s", err, c.want)
		}
	}
}

func TestEveryFormOfAPinNamesTheSameKey(t *testing.T) {
	line, fingerprint := Authorized(edPublic), ssh.FingerprintSHA256(edPublic)
	_, other, _ := ed25519.GenerateKey(nil)
	for text, keyType := range map[string]string{
		line:                                   ssh.KeyAlgoED25519,
		"\ufeff " + line + " system@WIN-1\r\n": ssh.KeyAlgoED25519,
		"win-1,127.0.0.1 " + line:              ssh.KeyAlgoED25519,
		"|1|c2FsdA==|aGFzaA== " + line:         ssh.KeyAlgoED25519,
		"# win-1:2222 SSH-2.0-OpenSSH_for_Windows_9.5\n[win-1]:2222 " + line: ssh.KeyAlgoED25519,
		fingerprint:                         "",
		"sha256:" + fingerprint[7:] + "=":   "",
		"256 " + fingerprint + " (ED25519)": "",
	} {
		pin, err := ParsePin(text)
		if err != nil || pin.Type() != keyType || Fingerprint(text) != fingerprint || !pin.Matches(edPublic) || pin.Matches(must(ssh.NewPublicKey(other.Public()))) {
			t.Errorf("%q: got %+v, %v", text, pin, err)
		}
	}
}

func TestABadPinIsRefused(t *testing.T) {
	line := Authorized(edPublic)
	for _, text := range []string{"", "win-1", "SHA256:", "SHA256:abc", "MD5:aa:bb", line[:40], line + "\n" + line, "@revoked * " + line, openSSH} {
		if pin, err := ParsePin(text); err == nil || Fingerprint(text) != "" {
			t.Errorf("%q was taken for %+v", text, pin)
		}
	}
}

package inventory

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAPoolsSSHSettingsAreChecked(t *testing.T) {
	jump := func(address, user, hostKey string) string {
		return poolHead + fmt.Sprintf("spec: {ssh: {jumpHost: {address: %q, user: %q, hostKey: %q}}}", address, user, hostKey)
	}
	withSecret := func(fields string) string {
		secret := secretHead + fmt.Sprintf("stringData: {private-key.pem: %q%s}", privateKey, fields)
		return poolHead + "spec: {ssh: {key: dmz.pem}}\n---\n" + secret
	}
	dmz := fmt.Sprintf(", dmz.pem: %q", privateKey)
	for _, c := range []struct{ text, want string }{
		{jump("Jump.example.com", `CORP\svc jump`, publicKey), ""},
		{jump("2001:db8::1", "me@corp", "jump.example.com "+publicKey+"\r\n"), ""},
		{jump("jump:22", "me", publicKey), "the port have fields of their own"},
		{jump("me@jump", "me", publicKey), "the port have fields of their own"},
		{jump("192.0.2.300", "me", publicKey), "a DNS name or an IP address"},
		{jump("jump", "", publicKey), "an account's name"},
		{jump("jump", "me ", publicKey), "an account's name"},
		{jump("jump", "me", "yes"), "spec.ssh.jumpHost.hostKey: the host key is neither"},
		{jump("jump", "me", privateKey), "is a private key"},
		{poolHead + "spec: {ssh: {jumpHost: {address: jump, user: me}}}", "hostKey"},
		{poolHead + "spec: {ssh: {key: ../token}}", "must name a field"},
		{poolHead + "spec: {ssh: {key: previous-dmz.pem}}", "must name a field"},
		{poolHead + fmt.Sprintf("spec: {ssh: {key: %q}}", privateKey), "spec.ssh.key"},
		{poolHead + "spec: {ssh: {key: dmz.pem}}", ""},
		{withSecret(dmz + ", README: text"), ""},
		{withSecret(""), "for WindowsPool a: dmz.pem is missing"},
		{withSecret(", dmz.pem: " + publicKey), "dmz.pem: the key is a public key"},
		{withSecret(dmz + ", previous-dmz.pem: a"), "previous-dmz.pem: "},
	} {
		m := read(c.text)
		m.CheckPoolKeys()
		got := fmt.Sprint(errors.Join(m.Faults...))
		if !strings.Contains(got, c.want) || (c.want == "") != (len(m.Faults) == 0) || strings.Contains(got, strings.Split(privateKey, "\n")[1]) {
			t.Errorf("%.300s\ngot %q, want %q", c.text, got, c.want)
		}
	}
}

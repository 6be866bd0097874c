package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/casement-project/casement/internal/text"
)

// SecretData is the content of a Secret that holds credentials for URLs. Its errors follow the Secret's name.
type SecretData map[string][]byte

// ProxyLogin reads the Secret that spec.proxy.secret names.
func (d SecretData) ProxyLogin() (ProxyLogin, error) {
	both := d.login("username", "password")
	login := ProxyLogin{
		HTTP:  cmp.Or(d.login("httpUsername", "httpPassword"), both),
		HTTPS: cmp.Or(d.login("httpsUsername", "httpsPassword"), both),
	}
	if login == (ProxyLogin{}) {
		return login, errors.New("has no keys username and password")
	}
	return login, d.checkLines("username", "password", "httpUsername", "httpPassword", "httpsUsername", "httpsPassword")
}

// Credential reads a Secret that spec.payload.credentials names.
func (d SecretData) Credential() (Credential, error) {
	credential := Credential{User: d.login("username", "password"), Query: strings.TrimPrefix(d.line("query"), "?")}
	if credential == (Credential{}) {
		return credential, errors.New("has neither the keys username and password nor the key query")
	}
	return credential, d.checkLines("username", "password", "query")
}

// blankEnd leaves spaces at the end of the value's own line, since they may be part of a password.
var blankEnd = regexp.MustCompile(`[\r\n]\s*$`)

// line drops the byte-order mark and the empty lines that come with a value made from a file.
func (d SecretData) line(key string) string {
	value, err := text.Decode(d[key])
	if err != nil {
		value = string(d[key]) // A server may want a password's bytes in another encoding.
	}
	return blankEnd.ReplaceAllString(value, "")
}

func (d SecretData) checkLines(keys ...string) error {
	for _, key := range keys {
		if strings.ContainsFunc(d.line(key), unicode.IsControl) {
			return fmt.Errorf("must have one line of text under the key %s", key)
		}
	}
	return nil
}

// login is nil if the Secret has neither key.
func (d SecretData) login(userKey, passwordKey string) *url.Userinfo {
	user := d.line(userKey)
	if _, has := d[passwordKey]; has {
		return url.UserPassword(user, d.line(passwordKey))
	}
	if user != "" {
		return url.User(user)
	}
	return nil
}

// salted keeps a digest that viewers can read from confirming a guess at a password that went into it.
// The salt is the UID of the password's Secret, which they cannot read. With none, the digest stays as it is.
func salted(sum, salt string) string {
	if salt == "" {
		return sum
	}
	return digest([]string{sum, salt})
}

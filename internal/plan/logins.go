package plan

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/casement-project/casement/internal/text"
)

// keyring is a Docker config.json, in the order in which the kubelet tries its entries.
type keyring struct {
	entries []keyringEntry
	// helpers names the programs to which the file leaves some hosts' logins.
	helpers map[string]string
}

type keyringEntry struct {
	location
	// plainHTTP is true if the entry is named http://.
	plainHTTP bool
	// login is the base64 of user:password. If it is empty, unusable says why.
	login    string
	unusable string
}

// location is a place in a registry as logins are matched: with no API prefix, and no port if that is the scheme's own.
type location struct{ host, port, path string }

func (l location) String() string {
	if l.port == "" {
		return l.host + l.path
	}
	return l.host + ":" + l.port + l.path
}

func locationOf(u *url.URL) location {
	l := location{host: strings.ToLower(u.Hostname()), port: u.Port(), path: u.Path}
	if u.Scheme == "https" && l.port == "443" || u.Scheme == "http" && l.port == "80" {
		l.port = ""
	}
	if l.host == "index.docker.io" || l.host == dockerHubServer {
		l.host = dockerHub
	}
	if first, rest, _ := strings.Cut(strings.TrimPrefix(l.path, "/"), "/"); first == "v1" || first == "v2" {
		l.path = "/" + rest
	}
	if l.path == "/" {
		l.path = ""
	}
	return l
}

type dockerAuth struct{ Auth, Username, Password, IdentityToken string }

// readKeyring never quotes the file in an error.
func readKeyring(dockerConfig []byte) (keyring, error) {
	if len(dockerConfig) == 0 {
		return keyring{}, nil
	}
	var config struct {
		Auths       map[string]dockerAuth
		CredsStore  string
		CredHelpers map[string]string
	}
	content, err := text.Decode(dockerConfig)
	if err != nil || json.Unmarshal([]byte(content), &config) != nil {
		return keyring{}, errors.New("the registry credentials are not a Docker config.json")
	}
	k := keyring{helpers: config.CredHelpers}
	for _, name := range slices.Sorted(maps.Keys(config.Auths)) {
		u, err := url.Parse(withScheme(name))
		if err != nil {
			continue // As the kubelet does.
		}
		entry := keyringEntry{location: locationOf(u), plainHTTP: u.Scheme == "http"}
		entry.login, entry.unusable = config.Auths[name].login(cmp.Or(config.CredHelpers[name], config.CredsStore))
		k.entries = append(k.entries, entry)
	}
	// Backwards, a longer path comes before a shorter one, and a name before a wildcard.
	slices.SortStableFunc(k.entries, func(a, b keyringEntry) int { return strings.Compare(b.String(), a.String()) })
	return k, nil
}

// CheckRegistryAuth reports whether data is a Docker config.json.
func CheckRegistryAuth(data []byte) error {
	_, err := readKeyring(data)
	return err
}

func (a dockerAuth) login(helper string) (login, unusable string) {
	pair := a.Username + ":" + a.Password
	if a.Auth != "" {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(a.Auth), "="))
		if err != nil || !strings.Contains(string(decoded), ":") {
			return "", "its auth is not the base64 of user:password"
		}
		pair = strings.TrimRight(string(decoded), "\r\n") // As `echo | base64` leaves it.
	}
	_, password, _ := strings.Cut(pair, ":")
	switch {
	case password != "":
		return base64.StdEncoding.EncodeToString([]byte(pair)), ""
	case a.IdentityToken != "":
		return "", "its entry has only an identitytoken, and hosts need a password"
	case helper != "":
		return "", keptByHelper(helper)
	case pair != ":":
		return base64.StdEncoding.EncodeToString([]byte(pair)), "" // Some registries take a token as the user.
	}
	return "", "its entry is empty"
}

func keptByHelper(helper string) string {
	return fmt.Sprintf("Docker keeps the password in the credential helper %q, not in the file", helper)
}

// matchesHost lets a wildcard stand for no more than one label.
func (e keyringEntry) matchesHost(l location) bool {
	matched, _ := path.Match(strings.ReplaceAll(e.host, ".", "/"), strings.ReplaceAll(l.host, ".", "/"))
	return matched
}

// serves is the kubelet's rule, in which a path is a plain prefix.
func (e keyringEntry) serves(l location) bool {
	return e.matchesHost(l) && e.port == l.port && strings.HasPrefix(l.path+"/", e.path)
}

// servesPartOf reports whether the entry is for some of the images below l.
func (e keyringEntry) servesPartOf(l location) bool {
	return e.matchesHost(l) && e.port == l.port && strings.HasPrefix(e.path, l.path+"/") && !e.serves(l)
}

// find returns the kubelet's first choice for the images at l, then its choices for parts of l. whole is true if there is a first.
func (k keyring) find(l location, allowed func(keyringEntry) bool) (logins []string, whole bool) {
	for _, e := range k.entries {
		switch {
		case e.login == "" || !allowed(e):
		case e.servesPartOf(l):
			logins = append(logins, e.login)
		case e.serves(l) && !whole:
			logins, whole = slices.Insert(logins, 0, e.login), true
		}
	}
	return logins, whole
}

// whyNone explains why find gave nothing. It is empty if the file says nothing of the host.
func (k keyring) whyNone(l location) string {
	var others []string
	for _, e := range k.entries {
		switch {
		case e.serves(l) || e.servesPartOf(l):
			return cmp.Or(e.unusable, "its login would travel in plain text, and its entry is not named http://")
		case e.matchesHost(l):
			others = append(others, e.String())
		}
	}
	if helper := k.helpers[location{host: l.host, port: l.port}.String()]; helper != "" {
		return keptByHelper(helper)
	}
	if len(others) > 0 {
		return "its entries for that host have another port or path: " + strings.Join(others, ", ")
	}
	return ""
}

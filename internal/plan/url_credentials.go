package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// PublicURL matches a download URL that holds no credential. The pool's CRD has the same pattern.
// A signature can have any name, so the only parameters allowed are those known to be harmless.
var PublicURL = regexp.MustCompile(`^[a-z]+://([^/@?:]*|[[][0-9A-Fa-f:.]*[]])(:[0-9]+)?(/[^?]*)?` +
	`([?]((raw|download|inline|ref|alt|format|version)(=[^&]*)?(&|$))*)?$`)

// Credential is what a URL needs beside its public part. Either field may be empty.
type Credential struct {
	User *url.Userinfo
	// Query is that of a signed URL, with no question mark.
	Query string
}

func (c Credential) addTo(rawURL string) string {
	if rawURL == "" {
		return ""
	}
	u := splitURL(rawURL)
	if c.User != nil {
		u.user = c.User.String()
	}
	u.query = cmp.Or(c.Query, u.query)
	return u.String()
}

// DownloadCredentials maps URL prefixes to their credentials. They are in no revision, so changing one drains nothing.
type DownloadCredentials map[string]Credential

// AddTo puts the credentials in the components' URLs, for a configurator to download with.
func (d DownloadCredentials) AddTo(components []*casementv1.Component) {
	for _, c := range components {
		c.Url = d.find(c.GetUrl()).addTo(c.GetUrl())
		c.Sha256Url = d.find(c.GetSha256Url()).addTo(c.GetSha256Url())
	}
}

// find returns the credential of the longest prefix that matches.
func (d DownloadCredentials) find(rawURL string) Credential {
	longest := ""
	for prefix := range d {
		if len(prefix) > len(longest) && splitURL(rawURL).under(splitURL(prefix)) {
			longest = prefix
		}
	}
	return d[longest]
}

// urlParts is a URL as it was spelled. net/url would respell it, which changes a revision's name.
type urlParts struct{ scheme, user, location, query string }

func splitURL(rawURL string) urlParts {
	var u urlParts
	u.scheme, u.location, _ = strings.Cut(rawURL, "://")
	u.location, u.query, _ = strings.Cut(u.location, "?")
	authority, _, _ := strings.Cut(u.location, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		u.user = authority[:at]
		u.location = u.location[at+1:]
	}
	return u
}

func (u urlParts) String() string {
	text := u.scheme + "://"
	if u.user != "" {
		text += u.user + "@"
	}
	text += u.location
	if u.query != "" {
		text += "?" + u.query
	}
	return text
}

// under compares whole path segments, so that https://a.example is no prefix of https://a.example.org.
func (u urlParts) under(prefix urlParts) bool {
	return u.scheme == prefix.scheme && strings.HasPrefix(u.location+"/", strings.TrimSuffix(prefix.location, "/")+"/")
}

// validateURL does not quote the value, which may hold a password.
func validateURL(field, value string) error {
	if _, err := url.Parse(value); err != nil {
		return fmt.Errorf("%s is not a URL", field)
	}
	if value != "" && !PublicURL.MatchString(value) {
		return fmt.Errorf("%s has credentials or a signature: move them to the keys username and password, or query, "+
			"of a Secret labelled %s=true, and name it in spec.payload.credentials", field, v1alpha1.LabelUsableByPools)
	}
	return nil
}

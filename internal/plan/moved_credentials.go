package plan

import (
	"net/url"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
)

// KeyAsStoredIn returns the Key that the inputs had if r was made from them while their credentials were still in their URLs.
// It lets a pool keep its revision when a password moves into a Secret, and when noProxy was stored with other spacing.
func (in Inputs) KeyAsStoredIn(r *Revision) string {
	in.Payload = *in.Payload.DeepCopy()
	for _, field := range payloadURLs(&in.Payload) {
		*field = r.storedDownloadURL(*field)
	}
	in.Proxy.HTTPProxy = r.storedProxyURL("HTTP_PROXY", in.Proxy.HTTPProxy)
	in.Proxy.HTTPSProxy = r.storedProxyURL("HTTPS_PROXY", in.Proxy.HTTPSProxy)
	in.Proxy.NoProxy = r.storedNoProxy(in.Proxy.NoProxy)
	return in.Key()
}

// payloadURLs lists the fields that could once hold credentials.
func payloadURLs(p *v1alpha1.Payload) []*string {
	fields := []*string{&p.Mirror, &p.WMCO}
	for _, d := range []*v1alpha1.Download{p.Kubelet, p.Containerd, p.Exporter} {
		if d != nil {
			fields = append(fields, &d.URL, &d.SHA256URL)
		}
	}
	return fields
}

// storedDownloadURL gives a file's or a directory's URL the credentials that the revision has for it.
func (r *Revision) storedDownloadURL(rawURL string) string {
	if rawURL == "" {
		return ""
	}
	want := splitURL(rawURL)
	for _, c := range r.Components {
		for _, stored := range []string{c.URL, c.SHA256URL} {
			if have := splitURL(stored); have.location == want.location {
				return stored
			} else if have.under(want) && have.user != "" {
				want.user = have.user
			}
		}
	}
	return want.String()
}

// storedProxyURL returns the revision's spelling of a proxy URL. A password can be escaped in more than one way.
func (r *Revision) storedProxyURL(variable, rawURL string) string {
	want, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	for _, service := range r.Services {
		for _, entry := range service.Env {
			stored, found := strings.CutPrefix(entry, variable+"=")
			if have, err := url.Parse(stored); found && err == nil && have.String() == want.String() {
				return stored
			}
		}
	}
	return rawURL
}

// WithPublicURLs returns a copy whose downloads hold no credentials. It keeps its name, since hosts see no difference.
func (r *Revision) WithPublicURLs() *Revision {
	public := *r
	public.Components = slices.Clone(r.Components)
	for i := range public.Components {
		c := &public.Components[i]
		c.URL = publicURL(c.URL)
		c.SHA256URL = publicURL(c.SHA256URL)
	}
	return &public
}

func publicURL(rawURL string) string {
	if rawURL == "" {
		return ""
	}
	u := splitURL(rawURL)
	u.user = ""
	if !PublicURL.MatchString(u.String()) {
		u.query = ""
	}
	return u.String()
}

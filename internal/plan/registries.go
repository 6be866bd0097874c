package plan

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
)

// Registry sends one registry's pulls to mirrors, in order.
type Registry struct {
	Host               string
	Mirrors            []Mirror
	NeverContactSource bool
}

// Mirror is one place to pull from.
type Mirror struct {
	// Location is [http://]host[:port][/path].
	Location string
	// DigestOnly mirrors are not asked what a tag stands for.
	DigestOnly bool
}

// registries lays the pool's over the cluster's.
func registries(pool []v1alpha1.Registry, cluster []Registry) []Registry {
	all := map[string]Registry{}
	for _, r := range cluster {
		all[r.Host] = r
	}
	for _, r := range pool {
		own := Registry{Host: strings.ToLower(r.Host), NeverContactSource: r.NeverContactSource}
		for _, location := range r.Mirrors {
			own.Mirrors = append(own.Mirrors, Mirror{Location: location})
		}
		all[own.Host] = own
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Registry) int { return strings.Compare(a.Host, b.Host) })
}

var registryHost = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?(:[0-9]{1,5})?$`)

// hostsFile renders containerd's hosts.toml for one registry.
func hostsFile(r Registry, auth map[string]string, trustCAs bool) (File, error) {
	if !registryHost.MatchString(r.Host) {
		return File{}, fmt.Errorf("registry %q is not a host with an optional port", r.Host)
	}
	if len(r.Mirrors) == 0 {
		return File{}, fmt.Errorf("registry %q has no mirror", r.Host)
	}
	// Windows allows no colon in a name; this is the spelling that containerd looks for first.
	dir := r.Host
	if host, port, ok := strings.Cut(r.Host, ":"); ok {
		dir = host + "_" + port + "_"
	}
	file := File{Path: registriesDir + `\` + dir + `\hosts.toml`}

	var root, tables string
	if trustCAs {
		root = "ca = " + tomlString(trustedCAsPath) + "\n"
	}
	seen := map[string]bool{}
	for i, m := range r.Mirrors {
		u, err := mirrorURL(m.Location)
		if err != nil {
			return File{}, fmt.Errorf("registry %q, mirror %d: %w", r.Host, i+1, err)
		}
		if seen[u.String()] {
			continue
		}
		seen[u.String()] = true
		credential, err := mirrorCredential(u, auth)
		if err != nil {
			return File{}, fmt.Errorf("registry %q, mirror %d: %w", r.Host, i+1, err)
		}
		file.Secret = file.Secret || credential != ""
		table := "host." + tomlString(u.String())
		tables += "\n[" + table + "]\n" + mirrorSettings(m, trustCAs, credential, table+".header")
		if r.NeverContactSource && i == 0 {
			// The server is the last resort, so naming a mirror there keeps the source out.
			root = "server = " + tomlString(u.String()) + "\n" + mirrorSettings(m, trustCAs, credential, "header")
		}
	}
	file.Content = strings.TrimPrefix(root+tables, "\n")
	return file, nil
}

// mirrorCredential lets a login cross the network in plain text only if the login's own entry names http://.
func mirrorCredential(mirror *url.URL, auth map[string]string) (string, error) {
	host := strings.ToLower(mirror.Host)
	if mirror.Scheme == "https" || mirror.Hostname() == "localhost" || net.ParseIP(mirror.Hostname()).IsLoopback() {
		return auth[host], nil
	}
	if auth["http://"+host] == "" && auth[host] != "" {
		return "", fmt.Errorf("its login would travel in plain text; use HTTPS, or name the entry http://%s in registryAuthSecret", host)
	}
	return auth["http://"+host], nil
}

func mirrorSettings(m Mirror, trustCAs bool, credential, headerTable string) string {
	s := "capabilities = [\"pull\", \"resolve\"]\n"
	if m.DigestOnly {
		s = "capabilities = [\"pull\"]\n"
	}
	s += "override_path = true\n"
	if trustCAs {
		// A running containerd would not see a CA that is only in the system's store.
		s += "ca = " + tomlString(trustedCAsPath) + "\n"
	}
	if credential != "" {
		s += "\n[" + headerTable + "]\nauthorization = " + tomlString("Basic "+credential) + "\n"
	}
	return s
}

// mirrorURL never quotes the location in an error, since a password may have been typed into it.
func mirrorURL(location string) (*url.URL, error) {
	if !strings.Contains(location, "://") {
		location = "https://" + location
	}
	u, err := url.Parse(location)
	switch {
	case err == nil && u.User != nil:
		return nil, errors.New("credentials belong in the Secret that registryAuthSecret names")
	case err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("it is not [http://]host[:port][/path]")
	}
	path := strings.TrimSuffix(u.Path, "/")
	if path != "/v2" && !strings.HasPrefix(path, "/v2/") {
		path = "/v2" + path
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}, nil
}

// readAuth adds a Docker config's credentials to auth, by host and by scheme://host, as base64 of user:password.
func readAuth(auth map[string]string, dockerConfig []byte) error {
	if len(dockerConfig) == 0 {
		return nil
	}
	var config struct {
		Auths map[string]struct{ Auth, Username, Password string }
	}
	if json.Unmarshal(dockerConfig, &config) != nil {
		return errors.New("the registry credentials are not a Docker config.json") // The decoder's error may quote them.
	}
	// Backwards, so that a bare host wins over the same host with a path.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(config.Auths))) {
		entry := config.Auths[key]
		if entry.Auth == "" && entry.Username != "" {
			entry.Auth = base64.StdEncoding.EncodeToString([]byte(entry.Username + ":" + entry.Password))
		}
		if u, err := mirrorURL(key); err == nil && entry.Auth != "" {
			auth[strings.ToLower(u.Host)] = entry.Auth
			auth[u.Scheme+"://"+strings.ToLower(u.Host)] = entry.Auth
		}
	}
	return nil
}

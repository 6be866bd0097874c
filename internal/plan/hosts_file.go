package plan

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const (
	dockerHub       = "docker.io"
	dockerHubServer = "registry-1.docker.io"

	// otherRegistries is the directory that containerd reads for a registry that has none.
	otherRegistries = "_default"

	// noServer leaves containerd no server that it may pull from. 1.7 ignores a file with no host table, and then asks the source.
	noServer = `server = "https://source-is-forbidden.invalid"
capabilities = ["push"]

[host."https://source-is-forbidden.invalid"]
capabilities = ["push"]
`
)

// endpoint is one server that containerd tries, with one login.
type endpoint struct {
	url        *url.URL
	digestOnly bool
	// login is the base64 of user:password, or empty.
	login string
}

// addEndpoint merges a repeat into the first of its kind.
func addEndpoint(all []endpoint, e endpoint) []endpoint {
	i := slices.IndexFunc(all, func(other endpoint) bool { return *other.url == *e.url && other.login == e.login })
	if i < 0 {
		return append(all, e)
	}
	all[i].digestOnly = all[i].digestOnly && e.digestOnly
	return all
}

// hostsFile renders containerd's hosts.toml for one registry.
//
// It names no CA. Before 2.3, containerd on Windows would then trust that one alone, and the CAs are in the root store anyway.
func hostsFile(host string, endpoints []endpoint, neverContactSource bool) File {
	// Windows allows no colon in a name; this is the spelling that containerd looks for first.
	dir := host
	if name, port, ok := strings.Cut(host, ":"); ok {
		dir = name + "_" + port + "_"
	}
	file := File{Path: registriesDir + `\` + dir + `\hosts.toml`}
	var sections []string
	switch {
	case neverContactSource && len(endpoints) == 0:
		sections = append(sections, noServer)
	case neverContactSource:
		// The server is the last resort, so naming a mirror there keeps the source out.
		sections = append(sections, "server = "+tomlString(endpoints[0].url.String())+"\n"+endpoints[0].settings("header"))
	case len(endpoints) == 0:
		sections = append(sections, "[host]\n")
	}
	repeats := map[string]int{}
	for _, e := range endpoints {
		// A table has one login. For another on the same URL, its name ends in a slash, which containerd drops.
		name := e.url.String()
		table := "host." + tomlString(name+strings.Repeat("/", repeats[name]))
		repeats[name]++
		sections = append(sections, "["+table+"]\n"+e.settings(table+".header"))
		file.Secret = file.Secret || e.login != ""
	}
	file.Content = strings.Join(sections, "\n")
	return file
}

func (e endpoint) settings(headerTable string) string {
	s := "capabilities = [\"pull\", \"resolve\"]\n"
	if e.digestOnly {
		s = "capabilities = [\"pull\"]\n"
	}
	s += "override_path = true\n"
	if e.login != "" {
		// containerd keeps the name's case. In any other, a bearer token would be sent beside this header and not in its place.
		s += "\n[" + headerTable + "]\nAuthorization = " + tomlString("Basic "+e.login) + "\n"
	}
	return s
}

func withScheme(location string) string {
	if strings.Contains(location, "://") {
		return location
	}
	return "https://" + location
}

// mirrorURL never quotes the location in an error, since a password may have been typed into it.
func mirrorURL(location string) (*url.URL, error) {
	u, err := url.Parse(withScheme(strings.TrimSpace(location)))
	switch {
	case err == nil && u.User != nil:
		return nil, errors.New("credentials belong in the Secret that registryAuthSecret names")
	case err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("it is not [http://]host[:port][/path]")
	}
	path := strings.TrimRight(u.Path, "/")
	if !strings.HasPrefix(path, "/v2/") && !strings.HasSuffix(path, "/v2") {
		path = "/v2" + path
	}
	if u.Host == dockerHub {
		u.Host = dockerHubServer
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}, nil
}

// tokenLogins is text for a config of version 2, which is that of containerd before 2.1. Those send no header of hosts.toml to a
// registry's token server, and take one login for each host from here.
func tokenLogins(endpoints []endpoint) string {
	var config strings.Builder
	seen := map[string]bool{}
	for _, e := range endpoints {
		if e.login != "" && !seen[e.url.Host] {
			seen[e.url.Host] = true
			fmt.Fprintf(&config, "\n[plugins.\"io.containerd.grpc.v1.cri\".registry.configs.%s.auth]\nauth = %s\n",
				tomlString(e.url.Host), tomlString(e.login))
		}
	}
	return config.String()
}

func (r *Revision) needsTokenLogins() bool {
	return slices.ContainsFunc(r.Files, func(f File) bool {
		return f.Path == containerdConfigPath && strings.HasPrefix(f.Content, "version = 2\n")
	})
}

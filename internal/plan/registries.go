package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// Registry sends one registry's pulls to mirrors, in order.
type Registry struct {
	// Host may be a wildcard such as *.example.com, which has no mirrors.
	Host               string
	Mirrors            []Mirror
	NeverContactSource bool
	// OnlyParts names the rules behind NeverContactSource, if they forbid less than containerd must.
	OnlyParts []string
	// Ignored names the rules whose mirrors containerd cannot use.
	Ignored []string
}

// Mirror is one place to pull from.
type Mirror struct {
	// Location is [http://]host[:port][/path].
	Location string
	// Repository is the path below Location that the mirror is meant for, with its leading slash. It picks the login.
	Repository string
	// DigestOnly mirrors are not asked what a tag stands for.
	DigestOnly bool
}

var registryHost = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?(:[0-9]{1,5})?$`)

// CheckMirror reports whether containerd can be told to use a mirror for a registry.
func CheckMirror(host string, mirror Mirror) error {
	if !registryHost.MatchString(host) {
		return fmt.Errorf("registry %q is not a host with an optional port", host)
	}
	_, err := mirrorURL(mirror.Location)
	return err
}

// registrySet is what a pool's hosts are told of each registry, by host.
type registrySet map[string]Registry

// mergeRegistries lays the pool's mirrors and policies over the cluster's. Only a policy lifts what the cluster forbids.
func mergeRegistries(spec v1alpha1.PoolSpec, cluster []Registry) (registrySet, error) {
	all := registrySet{}
	for _, r := range cluster {
		all[r.Host] = r
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(spec.MirrorSourcePolicies)) {
		host := strings.ToLower(name)
		if !registryHost.MatchString(strings.TrimPrefix(host, "*.")) {
			errs = append(errs, fmt.Errorf("spec.mirrorSourcePolicies: %q is not a host with an optional port, or *.domain", name))
		}
		forbidden := spec.MirrorSourcePolicies[name] == v1alpha1.NeverContactSource
		all[host] = Registry{Host: host, Mirrors: all[host].Mirrors, NeverContactSource: forbidden}
	}
	for _, own := range spec.Registries {
		errs = append(errs, all.takeFromPool(own))
	}
	return all, errors.Join(errs...)
}

func (s registrySet) takeFromPool(own v1alpha1.Registry) error {
	host := strings.ToLower(own.Host)
	if !registryHost.MatchString(host) {
		return fmt.Errorf("registry %q is not a host with an optional port", host)
	}
	if len(own.Mirrors) == 0 {
		return fmt.Errorf("registry %q has no mirror", host)
	}
	r := Registry{Host: host, NeverContactSource: true}
	if !own.NeverContactSource {
		r.NeverContactSource, r.OnlyParts = s[host].NeverContactSource, s[host].OnlyParts
	}
	for _, location := range own.Mirrors {
		r.Mirrors = append(r.Mirrors, Mirror{Location: location})
	}
	s[host] = r
	return nil
}

// add makes sure that a host has an entry.
func (s registrySet) add(host string) {
	if _, has := s[host]; !has {
		s[host] = Registry{Host: host}
	}
}

func (s registrySet) sorted() []Registry {
	return slices.SortedFunc(maps.Values(s), func(a, b Registry) int { return strings.Compare(a.Host, b.Host) })
}

// forbiddenDomains lists the wildcards that may not be contacted, each as .domain.
func (s registrySet) forbiddenDomains() []string {
	var domains []string
	for host, r := range s {
		if domain, wildcard := strings.CutPrefix(host, "*"); wildcard && r.NeverContactSource {
			domains = append(domains, domain)
		}
	}
	return domains
}

// forbidDomains applies the wildcards to the hosts below them, but for those that the pool allows by name.
func (s registrySet) forbidDomains(policies map[string]v1alpha1.MirrorSourcePolicy) {
	allowed := map[string]bool{}
	for name, policy := range policies {
		allowed[strings.ToLower(name)] = policy == v1alpha1.AllowContactingSource
	}
	for _, domain := range s.forbiddenDomains() {
		for host, r := range s {
			if name, _, _ := strings.Cut(host, ":"); strings.HasSuffix(name, domain) && !allowed[host] && host[0] != '*' {
				r.NeverContactSource, r.OnlyParts = true, nil
				s[host] = r
			}
		}
	}
}

// notices tells of the cluster's rules that hosts cannot follow as they are written.
func (s registrySet) notices() []reason.Finding {
	var blocked, ignored []reason.Finding
	for _, r := range s.sorted() {
		if len(r.OnlyParts) > 0 {
			effect := "all of " + r.Host + " is forbidden, and its images come only from its mirrors"
			if strings.HasPrefix(r.Host, "*") {
				effect = "every registry is forbidden but the pause image's and those that have a mirror or a policy"
			}
			blocked = append(blocked, reason.RegistryBlocked.Findingf("containerd cannot forbid only %s, so %s",
				strings.Join(r.OnlyParts, " and "), effect))
		}
		for _, rule := range r.Ignored {
			ignored = append(ignored, reason.MirrorRuleIgnored.Findingf("hosts cannot use %s", rule))
		}
	}
	return append(blocked, ignored...)
}

// pauseRepository splits the pause image's name by Docker's rules. The path has its leading slash, and no tag or digest.
func pauseRepository(spec v1alpha1.PoolSpec, cluster Cluster) (host, path string) {
	image := cmp.Or(spec.Payload.PauseImage, pauseImage)
	if cluster.OpenShift != nil {
		image = cmp.Or(spec.Payload.PauseImage, openShiftPauseImage)
	}
	image, _, _ = strings.Cut(image, "@")
	host, path, hasPath := strings.Cut(image, "/")
	switch {
	case !hasPath:
		host, path = dockerHub, "library/"+image
	case !strings.ContainsAny(host, ".:") && host != "localhost":
		host, path = dockerHub, image
	case host == "index.docker.io":
		host = dockerHub
	}
	path, _, _ = strings.Cut(path, ":")
	return strings.ToLower(host), "/" + path
}

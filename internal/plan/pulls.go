package plan

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// pulls works out where a pool's hosts pull images from, and with which logins.
type pulls struct {
	// keyrings are the pool's and then the cluster's, as the kubelet puts a pod's before the node's.
	keyrings [2]keyring
	// secret is the name of the pool's, if it has one.
	secret string

	files     []File
	endpoints []endpoint
	// missing says why a mirror has no login, if a keyring speaks of its host. unlisted are the other mirrors with none.
	missing  []string
	unlisted []string
	// secretUsed is true once a login has come from the pool's keyring.
	secretUsed bool
}

// addPulls gives containerd its mirrors and logins, and the agent its images.
func (l *Live) addPulls(spec v1alpha1.PoolSpec, cluster Cluster, poolAuth []byte) error {
	own, ownErr := readKeyring(poolAuth)
	shared, sharedErr := readKeyring(cluster.RegistryAuth)
	registries, err := mergeRegistries(spec, cluster.Registries)
	images, imagesErr := resolveImages(spec, own)
	if err := errors.Join(ownErr, sharedErr, err, imagesErr); err != nil {
		return err
	}
	l.Images = images
	p := &pulls{keyrings: [2]keyring{own, shared}, secret: spec.RegistryAuthSecret, secretUsed: images.firstPrivate() != ""}
	pauseHost, pausePath := pauseRepository(spec, cluster)
	registries.add(pauseHost)
	registries.forbidDomains(spec.MirrorSourcePolicies)
	// containerd has no wildcards, so forbidding a domain takes forbidding every registry that has no file.
	forbidOthers := len(registries.forbiddenDomains()) > 0
	for _, r := range registries.sorted() {
		if !registryHost.MatchString(r.Host) {
			continue
		}
		var pause *Mirror
		if r.Host == pauseHost && spec.Payload.PauseImage != "" && !r.NeverContactSource {
			pause = &Mirror{Location: pauseHost, Repository: pausePath}
		}
		if err := p.add(r, pause, forbidOthers); err != nil {
			return err
		}
	}
	if forbidOthers {
		p.files = append(p.files, hostsFile(otherRegistries, nil, true))
	}
	l.Files = append(l.Files, p.files...)
	l.TokenLogins = tokenLogins(p.endpoints)
	l.notices = slices.Concat(l.notices, registries.notices(), p.notices())
	return nil
}

// add writes a registry's file. pause is set if the pause image may come from the registry itself.
func (p *pulls) add(r Registry, pause *Mirror, evenIfEmpty bool) error {
	var endpoints []endpoint
	for i, mirror := range r.Mirrors {
		u, logins, err := p.resolve(mirror)
		if err != nil {
			return fmt.Errorf("registry %q, mirror %d: %w", r.Host, i+1, err)
		}
		if len(logins) == 0 {
			logins = []string{""}
		}
		for _, login := range logins {
			endpoints = addEndpoint(endpoints, endpoint{url: u, digestOnly: mirror.DigestOnly, login: login})
		}
	}
	// containerd pulls the pause image by itself, with no login from the kubelet. So the source is listed as its own last mirror,
	// with the login. An image that this login may not pull is then asked for again, with the pod's.
	if pause != nil {
		if u, logins, err := p.resolve(*pause); err == nil && len(logins) > 0 {
			endpoints = addEndpoint(endpoints, endpoint{url: u, login: logins[0]})
		}
	}
	if len(endpoints) > 0 || r.NeverContactSource || evenIfEmpty {
		p.files = append(p.files, hostsFile(r.Host, endpoints, r.NeverContactSource))
		p.endpoints = append(p.endpoints, endpoints...)
	}
	return nil
}

// resolve returns a mirror's URL, and its logins in the order in which to try them.
func (p *pulls) resolve(mirror Mirror) (*url.URL, []string, error) {
	u, err := mirrorURL(mirror.Location)
	if err != nil {
		return nil, nil, err
	}
	place := locationOf(u)
	place.path += mirror.Repository
	// A login crosses the network in plain text only if its own entry names http://.
	private := u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	logins := p.find(place, func(e keyringEntry) bool { return private || e.plainHTTP })
	if len(logins) > 0 {
		return u, logins, nil
	}
	if len(p.find(place, func(e keyringEntry) bool { return e.host == place.host })) > 0 {
		return nil, nil, fmt.Errorf("its login would travel in plain text; use HTTPS, or name the entry http://%s in registryAuthSecret", u.Host)
	}
	p.noteMissing(place)
	return u, nil, nil
}

func (p *pulls) find(place location, allowed func(keyringEntry) bool) []string {
	var all []string
	for i, k := range p.keyrings {
		logins, whole := k.find(place, allowed)
		all = append(all, logins...)
		p.secretUsed = p.secretUsed || i == 0 && len(logins) > 0
		if whole {
			break
		}
	}
	return all
}

func (p *pulls) noteMissing(place location) {
	for i, name := range []string{"the Secret " + p.secret, "the cluster's pull secret"} {
		if why := p.keyrings[i].whyNone(place); why != "" {
			p.missing = append(p.missing, fmt.Sprintf("%s has no usable login for %s: %s", name, place, why))
			return
		}
	}
	p.unlisted = append(p.unlisted, place.String())
}

// notices takes a mirror that no keyring speaks of for a public one, unless the pool's Secret would then serve for nothing.
func (p *pulls) notices() []reason.Finding {
	missing := p.missing
	if p.secret != "" && !p.secretUsed && len(missing) == 0 && len(p.unlisted) > 0 {
		missing = []string{fmt.Sprintf("the Secret %s has no usable login for %s: it has no such entry", p.secret, joinLists(p.unlisted...))}
	}
	var notices []reason.Finding
	for _, message := range slices.Compact(slices.Sorted(slices.Values(missing))) {
		notices = append(notices, reason.RegistryLoginMissing.Findingf("%s", message))
	}
	return notices
}

package openshift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

func (f *flavor) readMirrors(ctx context.Context) (setting, error) {
	var digests configv1.ImageDigestMirrorSetList
	if err := f.Client.List(ctx, &digests); err != nil {
		return nil, fmt.Errorf("list ImageDigestMirrorSets: %w", err)
	}
	var tags configv1.ImageTagMirrorSetList
	if err := f.Client.List(ctx, &tags); err != nil {
		return nil, fmt.Errorf("list ImageTagMirrorSets: %w", err)
	}
	var all mirrorSets
	for _, set := range digests.Items {
		for _, rule := range set.Spec.ImageDigestMirrors {
			all.add(rule, true)
		}
	}
	for _, set := range tags.Items {
		for _, rule := range set.Spec.ImageTagMirrors {
			all.add(configv1.ImageDigestMirrors(rule), false)
		}
	}
	return func(c *plan.Cluster) { c.Registries, c.UnusedMirrors = all.registries, all.unused }, nil
}

// mirrorSets turns OpenShift's rules, which are for repositories, into containerd's, which are for whole registries.
type mirrorSets struct {
	registries []plan.Registry
	unused     []string
}

func (m *mirrorSets) add(rule configv1.ImageDigestMirrors, digestOnly bool) {
	host, path := splitReference(rule.Source)
	for _, location := range rule.Mirrors {
		// containerd appends an image's whole path to the mirror's.
		mirrorHost, mirrorPath := splitReference(string(location))
		prefix, fits := strings.CutSuffix(mirrorPath, path)
		mirror := plan.Mirror{Location: mirrorHost + "/v2" + prefix, DigestOnly: digestOnly}
		var why string
		switch {
		case strings.HasPrefix(host, "*"):
			why = "containerd has no wildcards"
		case !fits:
			why = "the mirror does not end with the source's path"
		case !usable(host, mirror):
			why = "one of them is not host[:port][/path]"
		default:
			m.use(host, mirror, rule.MirrorSourcePolicy == configv1.NeverContactSource)
			continue
		}
		m.unused = append(m.unused, fmt.Sprintf("%s for %s (%s)", location, rule.Source, why))
	}
}

func (m *mirrorSets) use(host string, mirror plan.Mirror, neverContactSource bool) {
	i := slices.IndexFunc(m.registries, func(r plan.Registry) bool { return r.Host == host })
	if i < 0 {
		i = len(m.registries)
		m.registries = append(m.registries, plan.Registry{Host: host})
	}
	r := &m.registries[i]
	r.NeverContactSource = r.NeverContactSource || neverContactSource
	if j := slices.IndexFunc(r.Mirrors, func(other plan.Mirror) bool { return other.Location == mirror.Location }); j >= 0 {
		r.Mirrors[j].DigestOnly = r.Mirrors[j].DigestOnly && mirror.DigestOnly
	} else {
		r.Mirrors = append(r.Mirrors, mirror)
	}
}

// usable keeps one odd rule from making every pool invalid.
func usable(host string, mirror plan.Mirror) bool {
	registries := []plan.Registry{{Host: host, Mirrors: []plan.Mirror{mirror}}}
	_, err := plan.NewLive(v1alpha1.PoolSpec{}, plan.Cluster{Registries: registries}, plan.Secrets{})
	return err == nil
}

// splitReference returns the path with its leading slash, so that only whole segments match.
func splitReference(reference string) (host, path string) {
	host, _, _ = strings.Cut(reference, "/")
	return strings.ToLower(host), reference[len(host):]
}

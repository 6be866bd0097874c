package openshift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/casement-project/casement/internal/plan"
)

func (f *flavor) readMirrors(ctx context.Context) (setting, error) {
	var digests configv1.ImageDigestMirrorSetList
	if err := f.Client.List(ctx, &digests); err != nil {
		return nil, fmt.Errorf("list ImageDigestMirrorSets: %w", err)
	}
	var policies operatorv1alpha1.ImageContentSourcePolicyList
	if err := f.Client.List(ctx, &policies); err != nil {
		return nil, fmt.Errorf("list ImageContentSourcePolicies: %w", err)
	}
	var tags configv1.ImageTagMirrorSetList
	if err := f.Client.List(ctx, &tags); err != nil {
		return nil, fmt.Errorf("list ImageTagMirrorSets: %w", err)
	}
	registries := toRegistries(mirrorRules(digests.Items, policies.Items, tags.Items))
	return func(c *plan.Cluster) { c.Registries = registries }, nil
}

// mirrorRule is an entry of any of the three kinds.
type mirrorRule struct {
	configv1.ImageDigestMirrors
	// object is the kind and name of what holds the rule.
	object     string
	digestOnly bool
}

func mirrorRules(
	digests []configv1.ImageDigestMirrorSet, policies []operatorv1alpha1.ImageContentSourcePolicy, tags []configv1.ImageTagMirrorSet,
) []mirrorRule {
	var rules []mirrorRule
	for _, set := range digests {
		for _, entry := range set.Spec.ImageDigestMirrors {
			rules = append(rules, mirrorRule{entry, "ImageDigestMirrorSet " + set.Name, true})
		}
	}
	for _, policy := range policies {
		for _, old := range policy.Spec.RepositoryDigestMirrors {
			entry := configv1.ImageDigestMirrors{Source: old.Source}
			for _, mirror := range old.Mirrors {
				entry.Mirrors = append(entry.Mirrors, configv1.ImageMirror(mirror))
			}
			rules = append(rules, mirrorRule{entry, "ImageContentSourcePolicy " + policy.Name, true})
		}
	}
	for _, set := range tags {
		for _, entry := range set.Spec.ImageTagMirrors {
			rules = append(rules, mirrorRule{configv1.ImageDigestMirrors(entry), "ImageTagMirrorSet " + set.Name, false})
		}
	}
	return rules
}

// toRegistries turns OpenShift's rules, which are for repositories, into containerd's, which are for whole registries.
func toRegistries(rules []mirrorRule) []plan.Registry {
	var registries []plan.Registry
	for _, rule := range rules {
		if len(rule.Mirrors) == 0 {
			continue // Its policy counts for nothing on Linux either.
		}
		host, _ := splitReference(rule.Source)
		i := slices.IndexFunc(registries, func(r plan.Registry) bool { return r.Host == host })
		if i < 0 {
			i = len(registries)
			registries = append(registries, plan.Registry{Host: host})
		}
		rule.addMirrorsTo(&registries[i])
		if rule.MirrorSourcePolicy == configv1.NeverContactSource {
			rule.forbid(&registries[i])
		}
	}
	return registries
}

func (rule mirrorRule) addMirrorsTo(r *plan.Registry) {
	_, path := splitReference(rule.Source)
	for _, location := range rule.Mirrors {
		// containerd appends an image's whole path to the mirror's.
		mirrorHost, mirrorPath := splitReference(string(location))
		prefix, fits := strings.CutSuffix(mirrorPath, path)
		mirror := plan.Mirror{Location: mirrorHost + "/v2" + prefix, Repository: path, DigestOnly: rule.digestOnly}
		var why string
		switch {
		case strings.HasPrefix(r.Host, "*"):
			why = "containerd has no wildcards"
		case !fits:
			why = "containerd cannot rename a repository"
		case plan.CheckMirror(r.Host, mirror) != nil:
			why = "one of them is not host[:port][/path]"
		default:
			r.Mirrors = append(r.Mirrors, mirror)
			continue
		}
		r.Ignored = append(r.Ignored, fmt.Sprintf("the mirror %s for %s (%s), since %s", location, rule.Source, rule.object, why))
	}
}

func (rule mirrorRule) forbid(r *plan.Registry) {
	_, path := splitReference(rule.Source)
	wholeAlready := r.NeverContactSource && len(r.OnlyParts) == 0
	if wholeAlready || path == "" && !strings.HasPrefix(r.Host, "*") {
		r.OnlyParts = nil
	} else {
		r.OnlyParts = append(r.OnlyParts, fmt.Sprintf("%s (%s)", rule.Source, rule.object))
	}
	r.NeverContactSource = true
}

// splitReference returns the path with its leading slash, so that only whole segments match.
func splitReference(reference string) (host, path string) {
	host, path, _ = strings.Cut(reference, "/")
	return strings.ToLower(host), strings.TrimSuffix("/"+path, "/")
}

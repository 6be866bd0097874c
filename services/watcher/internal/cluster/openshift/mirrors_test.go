package openshift

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/casement-project/casement/internal/plan"
)

func TestMirrorRulesBecomeOneListPerRegistry(t *testing.T) {
	rule := func(policy configv1.MirrorSourcePolicy, source string, mirrors ...configv1.ImageMirror) mirrorRule {
		return mirrorRule{configv1.ImageDigestMirrors{Source: source, Mirrors: mirrors, MirrorSourcePolicy: policy}, "set", true}
	}
	const never = configv1.NeverContactSource
	got := toRegistries([]mirrorRule{
		rule("", "quay.test", "far.test"),
		rule(never, "Quay.test/team/app", "near.test:5000/copy/team/app", "other.test/renamed"),
		rule(never, "whole.test/a", "far.test/a"),
		rule(never, "whole.test", "far.test"),
		rule(never, "whole.test/b", "far.test/b"),
		rule(never, "*.wild.test", "far.test"),
		rule(never, "no-mirrors.test"),
	})
	far := func(repository string) plan.Mirror {
		return plan.Mirror{Location: "far.test/v2", Repository: repository, DigestOnly: true}
	}
	want := []plan.Registry{
		{
			Host: "quay.test", NeverContactSource: true, OnlyParts: []string{"Quay.test/team/app (set)"},
			Mirrors: []plan.Mirror{far(""), {Location: "near.test:5000/v2/copy", Repository: "/team/app", DigestOnly: true}},
			Ignored: []string{"the mirror other.test/renamed for Quay.test/team/app (set), since containerd cannot rename a repository"},
		},
		{Host: "whole.test", NeverContactSource: true, Mirrors: []plan.Mirror{far("/a"), far(""), far("/b")}},
		{
			Host: "*.wild.test", NeverContactSource: true, OnlyParts: []string{"*.wild.test (set)"},
			Ignored: []string{"the mirror far.test for *.wild.test (set), since containerd has no wildcards"},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

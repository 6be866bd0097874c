package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/casement-project/casement/internal/plan"
)

func TestAStartupTaintMustBeOneThatCanBeLifted(t *testing.T) {
	const taint = `{key: a, effect: NoSchedule}`
	for pool, want := range map[string]string{
		`startupTaints: [` + taint + `]`:                                           "<nil>",
		`{startupTaints: [` + taint + `], taints: [{key: a, effect: NoExecute}]}`:  "<nil>",
		`{startupTaints: [{key: os, effect: NoSchedule}], omitDefaultTaint: true}`: "<nil>",
		`{startupTaints: [` + taint + `], taints: [` + taint + `]}`:                "could never be lifted",
		`startupTaints: [` + taint + `, ` + taint + `]`:                            "listed twice",
		`startupTaints: [{key: os, effect: NoSchedule}]`:                           "omitDefaultTaint",
		`startupTaints: [{key: a, effect: noschedule}]`:                            `spec.startupTaints: taint "a": the effect`,
		`startupTaints: [{key: casement.dev/joining, effect: NoSchedule}]`:         "Casement's own",
	} {
		if got := fmt.Sprint(plan.Validate(poolFrom(t, pool))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", pool, got, want)
		}
	}
}

func TestStartupTaintsArePreviewedAndMakeNoRevision(t *testing.T) {
	spec := poolFrom(t, `startupTaints: [{key: a, value: b, effect: NoSchedule}]`)
	before, _ := revisionOf(t, poolFrom(t, `{}`))
	if after, _ := revisionOf(t, spec); after != before {
		t.Error("a startup taint makes a new revision")
	}
	if diff := plan.Diff(plan.Contents{}, plan.Contents{StartupTaints: spec.StartupTaints}); !strings.Contains(diff, "+taint a=b:NoSchedule") {
		t.Errorf("the preview is %q", diff)
	}
}

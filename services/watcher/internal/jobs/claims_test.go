package jobs

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func hostWithStage(claimed bool) *v1alpha1.WindowsHost {
	op := &v1alpha1.Operation{ID: "op", Verb: v1alpha1.VerbStage}
	if claimed {
		op.Worker, op.Claimant, op.ClaimedAt = string(bus.Configurator("east")), "first", new(metav1.Now())
	}
	return &v1alpha1.WindowsHost{Spec: v1alpha1.HostSpec{Site: "east"}, Status: v1alpha1.HostStatus{Operation: op, Sequence: 7}}
}

func TestOnlyTheHostsOwnSiteClaimsItsCurrentOperationOnce(t *testing.T) {
	east := bus.Configurator("east")
	for what, c := range map[string]struct {
		claimed, renewing   bool
		from                bus.User
		operation, claimant string
		granted             bool
	}{
		"a claim":                   {false, false, east, "op", "first", true},
		"the same claim again":      {true, false, east, "op", "first", true},
		"a renewal":                 {true, true, east, "op", "first", true},
		"another site":              {false, false, bus.Configurator("west"), "op", "first", false},
		"a drainer":                 {false, false, bus.Drainer, "op", "first", false},
		"an old job":                {false, false, east, "older", "first", false},
		"a second worker":           {true, false, east, "op", "second", false},
		"a renewal by another site": {true, true, bus.Configurator("west"), "op", "first", false},
		"a renewal with no claim":   {false, true, east, "op", "first", false},
	} {
		request := &casementv1.ClaimRequest{
			Job: &casementv1.Job{Operation: c.operation, Verb: casementv1.Verb_VERB_STAGE}, Claimant: c.claimant,
		}
		if refusal := refuse(hostWithStage(c.claimed), c.from, request, c.renewing); (refusal == "") != c.granted {
			t.Errorf("%s: the refusal is %q", what, refusal)
		}
	}
}

func TestAnOutcomeCountsOnlyFromTheCurrentClaim(t *testing.T) {
	east := bus.Configurator("east")
	for what, c := range map[string]struct {
		from      bus.User
		operation string
		sequence  uint64
		counts    bool
	}{
		"the claim's":       {east, "op", 7, true},
		"another site's":    {bus.Configurator("west"), "op", 7, false},
		"an older claim's":  {east, "op", 6, false},
		"another operation": {east, "older", 7, false},
	} {
		event := &casementv1.Event{
			Body: &casementv1.Event_Outcome{Outcome: &casementv1.Outcome{Operation: c.operation, Sequence: c.sequence}},
		}
		if got := NewMemory(0, nil).hear(hostWithStage(true), c.from, event); got != c.counts {
			t.Errorf("%s: counts is %t", what, got)
		}
	}
}

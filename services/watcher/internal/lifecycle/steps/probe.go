package steps

import (
	"cmp"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// ProbeNewHost gathers the facts by which the fleet pass identifies a host.
var ProbeNewHost = Step{Name: v1alpha1.StepProbe, Activity: "probing the host", Run: probeNewHost}

// Probe makes sure that the host still answers before its node is cordoned.
var Probe = Step{Name: v1alpha1.StepProbe, Activity: "probing the host", Untouched: true, Run: probe}

// ProbeCordonedHost begins the check of a node that is out of service already.
var ProbeCordonedHost = Step{Name: v1alpha1.StepProbe, Activity: "probing the host", Run: probeCordonedHost}

func probeNewHost(v *hostview.View) Result {
	if v.Pool.Revision == nil {
		return Result{Finding: cmp.Or(v.Fleet.Refusal, v.Pool.Fault)}
	}
	r := probe(v).noting(v.Fleet.Refusal)
	for i := range r.Operations {
		r.Operations[i].Revision = v.Pool.RevisionName() // The probe downloads its payload.
	}
	r.Yield = true
	return r
}

func probe(v *hostview.View) Result { return await(v, v1alpha1.VerbProbe) }

func probeCordonedHost(v *hostview.View) Result { return thenExpectHealth(v, probe(v)) }

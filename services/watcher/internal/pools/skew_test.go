package pools

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

func TestAKubeletThatIsTooOldHoldsUpgradesButNotLiveChanges(t *testing.T) {
	pinned := resolveOn("v1.32.3", v1alpha1.PoolSpec{}, Inputs{}).Catalog
	for server, want := range map[string]reason.Code{"v1.35.9": "", "v1.36.0": reason.KubeletVersionSkew} {
		if got := resolveOn(server, withMaxPods(9), Inputs{Catalog: pinned}); got.Hold.Code != want || got.Live == nil {
			t.Errorf("with the API server at %s the hold is %q and the fault %q", server, got.Hold, got.Fault)
		}
	}
}

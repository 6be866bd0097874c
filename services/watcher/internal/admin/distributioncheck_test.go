package admin

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

func TestTheClusterCheckNamesADistributionsProblemOnce(t *testing.T) {
	twoPools := map[string]*pools.Target{"a": {Pool: &v1alpha1.WindowsPool{}}, "b": {Pool: &v1alpha1.WindowsPool{}}}
	for version, want := range map[string]casementv1.Verdict{"v1.34.3-eks-1": failed, "v1.34.3+k3s1": warning} {
		for _, targets := range []map[string]*pools.Target{nil, twoPools} {
			var f findings
			f.checkDistribution(&snapshot{cluster: plan.Cluster{Version: version}, targets: targets})
			if len(f) != 1 || f[0].GetVerdict() != want {
				t.Errorf("%s with %d pools: got %v", version, len(targets), f)
			}
		}
	}
}

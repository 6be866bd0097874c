// Package openshift runs Casement in the lab's OpenShift flavor. The tests share one lab, on AWS.
package openshift

import (
	"testing"

	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestMain(m *testing.M) {
	labtest.Main(m, lab.Options{
		Flavor: lab.OpenShift, Platform: plan.PlatformAWS,
		Flags: map[lab.Service][]string{lab.Watcher: {"--machine-address-timeout=3s"}},
	})
}

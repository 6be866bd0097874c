package pools

import (
	"fmt"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
)

// storedAsTyped is a catalog as release 0.1 left it, which passed noProxy on as it was and added nothing.
func storedAsTyped(t *testing.T, noProxy string) Catalog {
	t.Helper()
	in, err := plan.NewInputs(v1alpha1.PoolSpec{}, plan.Cluster{APIServer: "https://api.test"}, "v1.34.3")
	if err != nil {
		t.Fatal(err)
	}
	in.Proxy = v1alpha1.Proxy{HTTPSProxy: "http://proxy.corp", NoProxy: noProxy}
	kubelet := plan.Service{Name: "kubelet", Env: []string{"HTTPS_PROXY=http://proxy.corp", "NO_PROXY=" + noProxy}}
	revision := &plan.Revision{Name: "stored", Services: []plan.Service{kubelet}}
	return Catalog{Target: revision.Name, ByInputs: map[string]string{in.Key(): revision.Name}, Revisions: []*plan.Revision{revision}}
}

func TestOnlyAProxyThatWasWrongIsANewRevision(t *testing.T) {
	cluster := plan.Cluster{Ranges: plan.NewRanges([]string{"10.96.0.0/16"}, []string{"172.20.0.0/16"})}
	for noProxy, rolls := range map[string]bool{
		"api.test,10.96.0.0/16":            false,
		".test, 10.0.0.0/8, .test,":        false,
		"API.test:443,10.0.0.0/8,<local>":  false,
		"api.test,10.0.0.0/8,127.*,[::1]":  false,
		"api.test,10.*,10.0.0.0/8,10.1.*":  false,
		"*api.test,api.test,10.0.0.0/8":    false,
		"*":                                false,
		"":                                 true,
		"10.96.0.0/16":                     true,
		"api.test":                         true,
		"api.test:6443,10.96.0.0/16":       true,
		"api.test,10.96.0.0/16,a.corp;b":   true,
		"api.test,10.96.0.0/16,192.168.*":  true,
		"api.test,10.96.0.0/16,*corp.test": true,
	} {
		spec := fmt.Sprintf("proxy: {httpsProxy: 'http://proxy.corp', noProxy: %q}", noProxy)
		first := resolveYAML(t, spec, Inputs{Cluster: cluster, Catalog: storedAsTyped(t, noProxy)})
		if first.Fault.Found() || (first.RevisionName() != "stored") != rolls {
			t.Errorf("%q: the revision is %s and the fault %q; want a new one: %t", noProxy, first.RevisionName(), first.Fault, rolls)
		}
		for name, ranges := range map[string]plan.Ranges{
			"the same ranges": cluster.Ranges, "unreadable ranges": {},
			"a new range for pods": plan.NewRanges([]string{"10.96.0.0/16"}, []string{"172.21.0.0/16"}),
		} {
			next := resolveYAML(t, spec, Inputs{Cluster: plan.Cluster{Ranges: ranges}, Catalog: first.Catalog})
			if next.RevisionName() != first.RevisionName() {
				t.Errorf("%q: with %s the pool rolls again", noProxy, name)
			}
		}
	}
}

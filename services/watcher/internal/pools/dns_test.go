package pools

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
)

func resolveDNS(spec v1alpha1.PoolSpec, cluster plan.Cluster, catalog Catalog) *Target {
	cluster.Version, cluster.APIServer = "v1.35.0", "https://api.test"
	return Resolve(&v1alpha1.WindowsPool{Spec: spec}, Inputs{Cluster: cluster, Catalog: catalog})
}

func TestDNSSettingsThatTheClusterDoesNotGiveRollNothing(t *testing.T) {
	known := plan.Cluster{DNS: []string{"10.96.0.53"}, Domain: "corp.test"}
	noServer := plan.Cluster{DNSUnknown: "no Service", Domain: "corp.test"}
	for name, c := range map[string]struct {
		before, after plan.Cluster
		hold, notice  reason.Code
	}{
		"the Service has gone": {before: known, after: noServer, notice: reason.ClusterInputHeld},
		"the domain has gone": {
			before: known, after: plan.Cluster{DNS: known.DNS, Domain: "cluster.local", DomainAssumed: true}, notice: reason.ClusterInputHeld,
		},
		"the domain was always assumed": {
			before: plan.Cluster{DNS: known.DNS, Domain: "cluster.local", DomainAssumed: true},
			after:  plan.Cluster{DNS: known.DNS, Domain: "cluster.local", DomainAssumed: true},
		},
		"the stored address cannot work": {
			before: plan.Cluster{DNS: []string{"169.254.25.10"}, Domain: "corp.test"}, after: noServer, hold: reason.ClusterInputMissing,
		},
	} {
		before := resolveDNS(v1alpha1.PoolSpec{}, c.before, Catalog{})
		after := resolveDNS(v1alpha1.PoolSpec{}, c.after, before.Catalog)
		if after.RevisionName() != before.RevisionName() || after.Live == nil || after.Hold.Code != c.hold || after.Notice.Code != c.notice {
			t.Errorf("%s: revision %s became %s, with fault %v, hold %v and notice %v",
				name, before.RevisionName(), after.RevisionName(), after.Fault, after.Hold, after.Notice)
		}
	}
}

func TestANewPoolWaitsForTheDNSAddress(t *testing.T) {
	target := resolveDNS(v1alpha1.PoolSpec{}, plan.Cluster{DNSUnknown: "no Service"}, Catalog{})
	if target.Revision != nil || target.Fault.Code != reason.ClusterInputMissing || !strings.Contains(target.Fault.Message, "cluster.dns") {
		t.Errorf("got revision %q and fault %v", target.RevisionName(), target.Fault)
	}
}

func TestAPoolWithItsOwnDNSServersIgnoresTheClusters(t *testing.T) {
	spec := v1alpha1.PoolSpec{Kubelet: &runtime.RawExtension{Raw: []byte(`{"clusterDNS":["10.233.0.3"]}`)}}
	nodeLocal := []string{"169.254.25.10"}
	inputs, err := plan.NewInputs(spec, plan.Cluster{APIServer: "https://api.test", DNS: nodeLocal}, "v1.35.0")
	if err != nil {
		t.Fatal(err)
	}
	const stored = "from-an-older-release"
	catalog := Catalog{Target: stored, ByInputs: map[string]string{inputs.Key(): stored}, Revisions: []*plan.Revision{{Name: stored}}}
	for _, cluster := range []plan.Cluster{
		{DNS: []string{"10.233.0.3"}, LinuxDNS: nodeLocal},
		{DNSUnknown: "no Service"},
		{DNS: []string{"10.233.0.4"}},
	} {
		target := resolveDNS(spec, cluster, catalog)
		if target.RevisionName() != stored || target.Fault.Found() || target.Notice.Found() {
			t.Fatalf("with %q: got revision %s, fault %v and notice %v", cluster.DNS, target.RevisionName(), target.Fault, target.Notice)
		}
		catalog = target.Catalog
	}
}

func TestAPoolWithItsOwnDNSServersKeepsARevisionStoredUnderAWrongGuess(t *testing.T) {
	spec := v1alpha1.PoolSpec{Kubelet: &runtime.RawExtension{Raw: []byte(`{"clusterDNS":["10.96.0.53"]}`)}}
	for apiService, guess := range map[string]string{"10.96.0.1": "10.96.0.10", "fd00:10:96::1": "fd00:10:96::a"} {
		inputs, err := plan.NewInputs(spec, plan.Cluster{APIServer: "https://api.test", DNS: []string{guess}}, "v1.35.0")
		if err != nil {
			t.Fatal(err)
		}
		const stored = "from-an-older-release"
		catalog := Catalog{Target: stored, ByInputs: map[string]string{inputs.Key(): stored}, Revisions: []*plan.Revision{{Name: stored}}}
		target := resolveDNS(spec, plan.Cluster{DNS: []string{"10.96.0.53"}, APIServiceIP: apiService}, catalog)
		if target.RevisionName() != stored || target.Fault.Found() {
			t.Errorf("with the guess %s: got revision %s and fault %v", guess, target.RevisionName(), target.Fault)
		}
	}
}

package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestNodeRegistrationReachesTheKubeletsFlags(t *testing.T) {
	inputs := func(r v1alpha1.NodeRegistration) Inputs {
		in, err := NewInputs(v1alpha1.PoolSpec{NodeRegistration: r}, Cluster{APIServer: "https://api.test"}, "v1.34.3")
		if err != nil {
			t.Fatal(err)
		}
		return in
	}
	if inputs(v1alpha1.NodeRegistration{Labels: map[string]string{}}).Key() != inputs(v1alpha1.NodeRegistration{}).Key() {
		t.Error("an empty list of labels makes a new revision")
	}
	labels := map[string]string{"kubernetes.azure.com/managed": "false", "a": "b"}
	r, err := Resolve(inputs(v1alpha1.NodeRegistration{Labels: labels, ExternalCloudProvider: true}))
	if err != nil {
		t.Fatal(err)
	}
	args := r.Services[slices.IndexFunc(r.Services, func(s Service) bool { return s.Name == kubeletService })].Args
	if !slices.Contains(args, "--cloud-provider=external") ||
		!strings.Contains(strings.Join(args, " "), hostIDHolder+",a=b,kubernetes.azure.com/managed=false ") {
		t.Errorf("the kubelet gets %q", args)
	}
}

func TestOnlyLabelsThatAKubeletMaySetAreRegistered(t *testing.T) {
	for key, valid := range map[string]bool{
		"kubernetes.azure.com/managed": true, "node.kubernetes.io/exclude-from-external-load-balancers": true,
		"node-role.kubernetes.io/worker": false, "k8s.io/a": false, "a,b": false, v1alpha1.NodeLabelRegisteredAs: false,
	} {
		spec := v1alpha1.PoolSpec{NodeRegistration: v1alpha1.NodeRegistration{Labels: map[string]string{key: "x"}}}
		if err := Validate(spec); (err == nil) != valid {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

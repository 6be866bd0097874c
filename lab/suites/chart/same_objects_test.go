package chart

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/lab"
)

// comparingClient applies nothing. It checks that the cluster already has each object as applying would leave it.
type comparingClient struct {
	client.Client
	rig   *rig
	kinds map[string]bool
}

func (c comparingClient) Apply(ctx context.Context, config runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	want := &unstructured.Unstructured{}
	if err := json.Unmarshal(must(json.Marshal(config)), want); err != nil {
		return err
	}
	have := &unstructured.Unstructured{}
	have.SetGroupVersionKind(want.GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(want), have); err != nil {
		return err
	}
	if err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(want), append(options, client.DryRunAll)...); err != nil {
		return err
	}
	for _, field := range []string{"rules", "roleRef", "subjects", "spec"} {
		equal(c.rig.T, want.GetKind()+" "+want.GetName()+": "+field, want.Object[field], have.Object[field])
	}
	c.kinds[want.GetKind()] = true
	return nil
}

// checkSameObjects holds package install to the chart. The lab installs with that package, and so tests what users get.
func checkSameObjects(r *rig) {
	c := comparingClient{Client: r.Client, rig: r, kinds: map[string]bool{}}
	r.Must(install.Base(r.Ctx, c, lab.Namespace))
	r.Must(install.ServiceAccounts(r.Ctx, c, lab.Namespace))
	for _, kind := range []string{"ServiceAccount", "Role", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		if !c.kinds[kind] {
			r.T.Errorf("no %s was installed", kind)
		}
	}
}

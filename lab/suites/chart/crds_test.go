package chart

import (
	"bytes"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ageCRD makes a CRD as an older release would have left it: different, and managed by helm.
// check expects this release's to be back.
func ageCRD(r *rig) (check func()) {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("windowspools.casement.dev")}
	current := func() bool {
		r.Must(r.Client.Get(r.Ctx, client.ObjectKeyFromObject(crd), crd))
		_, there := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["trustedCAs"]
		return there
	}
	current()
	old := bytes.Replace(must(os.ReadFile(chart+"/crds/casement.dev_windowspools.yaml")), []byte(" trustedCAs:"), []byte(" olderField:"), 1)
	r.Must(r.Client.Patch(r.Ctx, crd.DeepCopy(), client.RawPatch(types.ApplyYAMLPatchType, old), client.FieldOwner("helm")))
	if current() {
		r.T.Fatal("the CRD did not change")
	}
	return func() {
		if !current() {
			r.T.Error("the CRD was not upgraded")
		}
	}
}

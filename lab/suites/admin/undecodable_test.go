package admin

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// storeUnchecked creates an object as it could be under a looser CRD.
func (r *rig) storeUnchecked(resource, loosen, manifest string) *unstructured.Unstructured {
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	crd.Name = resource + ".casement.dev"
	const spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/"
	r.Must(r.Client.Patch(r.Ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "`+spec+loosen+`"}]`))))
	object := new(unstructured.Unstructured)
	r.Must(yaml.Unmarshal([]byte(manifest), object))
	r.Eventually("the looser CRD", func() error { return r.Client.Create(r.Ctx, object) })
	r.Must(install.CRDs(r.Ctx, r.Client))
	r.T.Cleanup(func() {
		r.Must(r.Client.Delete(context.Background(), object))
		release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
		r.Must(client.IgnoreNotFound(r.Client.Patch(context.Background(), object, release)))
	})
	return object
}

// storeUndecodable stores a pool, and a record of h in the test's own pool. Both are named odd.
func (r *rig) storeUndecodable(h *lab.Host) (pool, host *unstructured.Unstructured) {
	pool = r.storeUnchecked("windowspools", "rollout/properties/maxUnavailable/x-kubernetes-validations",
		`{apiVersion: casement.dev/v1alpha1, kind: WindowsPool, metadata: {name: odd},
		spec: {rollout: {maxUnavailable: 99999999999, maxFailures: 7}}}`)
	host = r.storeUnchecked("windowshosts", "taints/items/properties/timeAdded/pattern",
		fmt.Sprintf(`{apiVersion: casement.dev/v1alpha1, kind: WindowsHost, metadata: {name: odd},
		spec: {address: %s, pool: %s, taints: [{key: a, effect: NoSchedule, timeAdded: 2026-01-02t03:04:05z}]}}`, h.DNSName, r.Pool))
	return pool, host
}

// awaitStoredReason reads the status as kubectl shows it, so only the watcher can have written it.
func (r *rig) awaitStoredReason(object *unstructured.Unstructured, code reason.Code, field string) {
	r.Eventually(object.GetKind()+" to name "+field, func() error {
		if err := r.Client.Get(r.Ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		got, _, _ := unstructured.NestedString(object.Object, "status", "reason")
		message, _, _ := unstructured.NestedString(object.Object, "status", "message")
		if got != string(code) || !strings.Contains(message, field) {
			return fmt.Errorf("it has %q: %s", got, message)
		}
		return nil
	})
}

// joinByName stands in for Join, whose wait lists all hosts by type and so fails on an undecodable one.
func (r *rig) joinByName() {
	h := r.NewHosts(1)[0]
	r.List(h)
	r.Eventually(h.DNSName+" to join", func() error {
		record := new(v1alpha1.WindowsHost)
		err := r.Client.Get(r.Ctx, client.ObjectKey{Name: h.DNSName}, record)
		if err == nil && record.Status.Phase != v1alpha1.PhaseReady {
			return fmt.Errorf("it is %s: %s", record.Status.Phase, record.Status.Message)
		}
		return err
	})
}

func TestAnUndecodablePoolAndHostAffectOnlyThemselves(t *testing.T) {
	r := newRig(labtest.Exclusive(t))
	pool, host := r.storeUndecodable(r.NewHosts(1)[0])
	readyAndWorking := func() {
		r.awaitStoredReason(pool, reason.PoolInvalid, "spec.rollout.maxUnavailable")
		r.awaitStoredReason(host, reason.InvalidEntry, "spec.taints")
		r.joinByName()
		for _, watcher := range r.Replicas(lab.Watcher) {
			_, err := watcher.Get(r.Ctx, "/readyz")
			r.Must(err)
		}
	}
	readyAndWorking()

	// A running watcher met them in a watch. A new one meets them in its first list.
	for _, watcher := range r.Replicas(lab.Watcher) {
		r.Must(watcher.Stop())
		r.Must(watcher.Start(r.Ctx))
	}
	readyAndWorking()

	if got, _, _ := unstructured.NestedInt64(pool.Object, "spec", "rollout", "maxUnavailable"); got != 99999999999 {
		t.Errorf("the pool's own value became %d", got)
	}
	if taints, _, _ := unstructured.NestedSlice(host.Object, "spec", "taints"); len(taints) != 1 {
		t.Errorf("the host's taints became %v", taints)
	}
}

package cache

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/casement-project/casement/api/v1alpha1"
)

func TestAnObjectWithAValueThatGoCannotDecodeKeepsTheRestAndNamesIt(t *testing.T) {
	for spec, want := range map[string]string{
		`"rollout": {"paused": true}`:                                    "",
		`"rollout": {"paused": true, "maxUnavailable": 99999999999}`:     "spec.rollout.maxUnavailable cannot be read",
		`"rollout": {"paused": true}, "taints": [{"timeAdded": "soon"}]`: "spec.taints cannot be read",
		`"rollout": {"paused": true}, "drain": {"timeout": 600}`:         "spec.drain.timeout cannot be read",
	} {
		untyped := new(unstructured.Unstructured)
		err := untyped.UnmarshalJSON([]byte(`{"apiVersion": "casement.dev/v1alpha1", "kind": "WindowsPool",
			"metadata": {"name": "web", "annotations": {"team": "a", "casement.dev/undecodable": "forged"}},
			"spec": {` + spec + `}, "status": {"hosts": 3}}`))
		if err != nil {
			t.Fatal(err)
		}
		pool := decode(untyped, &v1alpha1.WindowsPool{})
		if got, _, _ := strings.Cut(Undecodable(pool), ":"); got != want {
			t.Errorf("%s: got %q, want %q", spec, Undecodable(pool), want)
		}
		if pool.Name != "web" || pool.Annotations["team"] != "a" || !pool.Spec.Rollout.Paused || pool.Status.Hosts != 3 {
			t.Errorf("%s: the rest is %+v", spec, pool)
		}
	}
}

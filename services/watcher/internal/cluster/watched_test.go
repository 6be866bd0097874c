package cluster

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// twoDeployments serves a good object and one whose number overflows its Go type. It has no Get.
type twoDeployments struct {
	client.WithWatch
	lists atomic.Int32
}

func (*twoDeployments) Scheme() *runtime.Scheme { return scheme.Scheme }

func (*twoDeployments) GroupVersionKindFor(o runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(o, scheme.Scheme)
}

func (s *twoDeployments) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	s.lists.Add(1)
	return into.(*unstructured.UnstructuredList).UnmarshalJSON([]byte(`{"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [
		{"metadata": {"namespace": "a", "name": "bad"}, "spec": {"replicas": 99999999999}},
		{"metadata": {"namespace": "a", "name": "good"}, "spec": {"replicas": 2}}]}`))
}

func (*twoDeployments) Watch(_ context.Context, _ client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if new(client.ListOptions).ApplyOptions(options).Raw.SendInitialEvents != nil {
		return nil, errors.New("list first")
	}
	return watch.NewFake(), nil
}

func TestAnUndecodableObjectIsNamedAndLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(twoDeployments)
		c := &watchedClient{WithWatch: server}
		checkList := func() {
			t.Helper()
			c.skipped = nil
			var list appsv1.DeploymentList
			if err := c.List(t.Context(), &list); err != nil || len(list.Items) != 1 || list.Items[0].Name != "good" {
				t.Errorf("got %v and the error %v", list.Items, err)
			}
			if len(c.skipped) != 1 || !strings.Contains(c.skipped[0], "Deployment a/bad") {
				t.Errorf("skipped %q", c.skipped)
			}
		}
		checkList()

		if err := c.watch(t.Context(), Watch{Kind: &appsv1.Deployment{}}, func() {}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		server.lists.Store(0)
		checkList()
		get := func(name string) error {
			return c.Get(t.Context(), client.ObjectKey{Namespace: "a", Name: name}, new(appsv1.Deployment))
		}
		if good, bad, missing := get("good"), get("bad"), get("missing"); good != nil || bad == nil || !apierrors.IsNotFound(missing) {
			t.Errorf("got the errors %v, %v and %v", good, bad, missing)
		}
		if n := server.lists.Load(); n > 0 {
			t.Errorf("what is watched was listed %d more times", n)
		}
	})
}

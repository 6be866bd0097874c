package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestTheLabRestoresAnEtcdSnapshot(t *testing.T) {
	e := labtest.Own(t, lab.Options{Bare: true})
	older := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "older"}}
	newer := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "newer"}}
	e.Must(e.Client.Create(e.Ctx, older))
	snapshot, err := e.Cluster.Snapshot(e.Ctx)
	e.Must(err)
	e.Must(e.Client.Create(e.Ctx, newer))
	e.Must(e.Client.Delete(e.Ctx, older))

	e.Must(e.Cluster.Restore(e.Ctx, snapshot))

	e.Must(e.Client.Get(e.Ctx, client.ObjectKeyFromObject(older), older))
	if err := e.Client.Get(e.Ctx, client.ObjectKeyFromObject(newer), newer); !apierrors.IsNotFound(err) {
		t.Errorf("got %v, want the newer object gone", err)
	}
}

package openshift

import (
	"context"
	"strings"
	"testing"

	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAnUndecodableClusterObjectIsNamedWhileOthersStillChange(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	workers := new(unstructured.Unstructured)
	workers.SetGroupVersionKind(machineconfigv1.GroupVersion.WithKind("MachineConfigPool"))
	workers.SetName("worker")
	repair := func(ctx context.Context) error {
		return e.Client.Patch(ctx, workers, mergePatch(`{"spec":{"maxUnavailable":null}}`))
	}
	afterwards(e, repair)

	patch(e, workers, `{"spec":{"maxUnavailable":99999999999}}`)
	e.WaitPool("the object to be named", func(p *v1alpha1.WindowsPool) bool {
		return p.Status.Reason == reason.ClusterInputHeld && strings.Contains(p.Status.Message, "MachineConfigPool worker")
	})
	addMirrorSet(e)
	waitFile(e, mirrorsFile, "mirror.lab.test", h)

	e.Must(repair(e.Ctx))
	e.WaitPool("the repair", func(p *v1alpha1.WindowsPool) bool { return !strings.Contains(p.Status.Message, "MachineConfigPool") })
}

package chart

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestTheRenderedChartCanBeAppliedAndAppliedAgain(t *testing.T) {
	r := newRig(labtest.Own(t, lab.Options{Bare: true, NodeGracePeriod: time.Hour}))
	set(r, "watcher.replicas", 1)
	rendered := func(args ...string) string { return must(template(r.T, lab.Namespace, append(args, r.settings...)...)) }

	r.step("the first time, with no CRDs", func(r *rig) {
		r.applyRendered(rendered())
		equal(r.T, "the pool", r.livePool().Spec, r.PoolSpec())
		// With no manager at all, the API server would give the fields to one of its own at the next apply.
		for _, name := range []string{"windowshosts.casement.dev", "windowspools.casement.dev"} {
			equal(r.T, "the managers of "+name, r.crdManagers(name), []string{"kube-apiserver"})
		}
	})
	r.step("with another image and pool, and the CRDs", func(r *rig) {
		set(r, "image.tag", "new")
		set(r, "defaultPool.spec.sshPort", 2202)
		r.applyRendered(rendered("--include-crds"))
		equal(r.T, "the pool's port", r.livePool().Spec.SSHPort, 2202)
	})
	r.step("with a CRD that has changed", func(r *rig) {
		r.Must(install.CRDs(r.Ctx, r.Client)) // As the Job does each time that it is made again.
		manifests := rendered("--include-crds")
		changed := strings.Replace(manifests, " trustedCAs:", " newerField:", 1)
		if changed == manifests {
			r.T.Fatal("the CRD did not change")
		}
		r.applyRendered(changed)
		r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: v1alpha1.DefaultPool}, new(v1alpha1.WindowsPool)))
	})
}

func (r *rig) crdManagers(name string) []string {
	r.T.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: name}, &crd))
	var managers []string
	for _, entry := range crd.ManagedFields {
		managers = append(managers, entry.Manager)
	}
	return managers
}

// applyRendered forces no conflict, and waits for the Jobs.
func (r *rig) applyRendered(manifests string) {
	r.T.Helper()
	apply := r.Kubectl(r.Ctx, "apply", "--server-side", "--field-manager=gitops", "--namespace=", "-f", "-")
	apply.Stdin = strings.NewReader(manifests)
	if out, err := apply.CombinedOutput(); err != nil {
		r.T.Fatalf("%v: %s", err, out)
	}
	r.until("the Jobs", func() error {
		var jobs batchv1.JobList
		r.Must(r.Client.List(r.Ctx, &jobs, client.InNamespace(lab.Namespace)))
		for _, job := range jobs.Items {
			if job.Status.Succeeded == 0 {
				return fmt.Errorf("%s: %+v", job.Name, job.Status)
			}
		}
		return nil
	})
}

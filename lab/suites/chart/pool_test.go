package chart

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
)

const (
	chartWithPool = "testdata/chart-with-pool"
	// editedSpec changes one of that chart's fields, keeps one and drops one.
	editedSpec = `{"sshPort":2202,"labels":{"kept":"true"}}`
)

func (r *rig) livePool() *v1alpha1.WindowsPool {
	r.T.Helper()
	pool := new(v1alpha1.WindowsPool)
	r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: v1alpha1.DefaultPool}, pool))
	return pool
}

func (r *rig) helm(args ...string) {
	r.T.Helper()
	_, err := helm(r.T, r.Kubeconfig, append(args, "--namespace", lab.Namespace)...)
	r.Must(err)
}

// upgradeAndWait needs a host that is not Ready.
func upgradeAndWait(r *rig) {
	r.WaitPool("Ready to be False", func(p *v1alpha1.WindowsPool) bool { return meta.IsStatusConditionFalse(p.Status.Conditions, "Ready") })
	r.helm(append([]string{"upgrade", "casement", chart, "--wait", "--timeout=2m"}, r.settings...)...)
}

func upgradeWithPassword(r *rig) {
	for _, setting := range []string{"proxy.httpProxy=http://me:secret@proxy.lab.test", "payload.mirror=https://files.lab.test/?sig=secret"} {
		args := []string{"upgrade", "casement", chart, "--namespace", lab.Namespace, "--dry-run=server", "--set=defaultPool.spec." + setting}
		_, err := helm(r.T, r.Kubeconfig, args...)
		if err == nil || !strings.Contains(err.Error(), "credentials in a URL") || strings.Contains(err.Error(), "secret") {
			r.T.Errorf("%s gave: %v", setting, err)
		}
	}
}

func editPool(r *rig, patch string) {
	r.Must(r.Client.Patch(r.Ctx, r.livePool(), mergePatch(patch), client.FieldOwner("kubectl-edit")))
}

func checkPool(r *rig, what string, port int32, labels map[string]string) {
	r.T.Helper()
	spec := r.livePool().Spec
	equal(r.T, what+": sshPort", spec.SSHPort, port)
	equal(r.T, what+": labels", spec.Labels, labels)
}

func upgradeFromChartWithPool(r *rig) {
	r.helm("uninstall", "casement")
	r.Must(r.Client.Delete(r.Ctx, r.livePool()))
	r.helm("install", "casement", chartWithPool)
	editPool(r, `{"spec":{"labels":{"mine":"true"}}}`)
	uid := r.livePool().UID

	set(r, "defaultPool.spec", json.RawMessage(editedSpec))
	r.helm(append([]string{"upgrade", "casement", chart}, r.settings...)...)
	checkPool(r, "after the upgrade", 2202, map[string]string{"kept": "true", "mine": "true"})
	r.helm("rollback", "casement", "1")
	checkPool(r, "rolled back to that chart", 2201, map[string]string{"kept": "true", "dropped": "true", "mine": "true"})
	r.helm("rollback", "casement", "2")
	checkPool(r, "rolled back to this chart", 2202, map[string]string{"kept": "true", "mine": "true"})
	equal(r.T, "the pool's UID", r.livePool().UID, uid)
}

func takeOverPoolFields(r *rig) {
	file := filepath.Join(r.T.TempDir(), "pool.yaml")
	r.Must(os.WriteFile(file, poolManifest(r.T, render(r.T, lab.Namespace, "--set-json=defaultPool.spec="+editedSpec)), 0o600))
	for tool, command := range map[string][]string{
		"Helm 3":  {"create", "--field-manager=helm"},
		"Flux":    {"apply", "--server-side", "--field-manager=helm-controller"},
		"Argo CD": {"apply", "--field-manager=argocd-controller"},
	} {
		r.Must(r.Client.Delete(r.Ctx, r.livePool()))
		r.Must(r.Kubectl(r.Ctx, append(command, "-f", chartWithPool+"/templates/pool.yaml")...).Run())
		editPool(r, `{"spec":{"labels":{"mine":"true"}}}`)
		if out, err := r.casement("setup", "pool", file); err != nil {
			r.T.Errorf("after %s: %s", tool, out)
		}
		checkPool(r, "after "+tool, 2202, map[string]string{"kept": "true", "mine": "true"})
	}

	editPool(r, `{"spec":{"sshPort":2203}}`)
	if out, err := r.casement("setup", "pool", file); err == nil || !strings.Contains(out, ".spec.sshPort") {
		r.T.Errorf("a field that both set gave: %s", out)
	}
	checkPool(r, "after a conflict", 2203, map[string]string{"kept": "true", "mine": "true"})
}

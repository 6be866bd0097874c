package e2e

import (
	"bytes"
	"errors"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

const statePath = `C:\ProgramData\Casement\state.json`

// loseStatus has a host's record made again from its entry, as a restore does: a new UID and no status.
func loseStatus(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	old := e.WindowsHost(h)
	e.Must(e.Client.Delete(e.Ctx, old))
	e.WaitFor(h, "a new record", func(r *v1alpha1.WindowsHost) bool { return r.UID != old.UID })
}

func putStatus(e *labtest.Env, h *lab.Host, status v1alpha1.HostStatus) {
	e.T.Helper()
	e.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		record := e.WindowsHost(h)
		record.Status = status
		return e.Client.Status().Update(e.Ctx, record)
	}))
}

func TestALostOrOlderStatusSettlesWithNoDrain(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.Join(2)
	older := e.WindowsHost(hosts[1]).Status
	e.Release(lab.Release{Build: "next"})
	waitUpToDate(e, hosts...)
	history := watchNodes(e, hosts...)

	loseStatus(e, hosts[0])
	putStatus(e, hosts[1], older)

	waitUpToDate(e, hosts...)
	history.check(0, hosts...)
}

func TestAHostAheadOfItsRestoredPoolWaitsForAPerson(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	older := e.WindowsHost(h).Status
	e.Release(lab.Release{Build: "next"})
	waitUpToDate(e, h)
	history := watchNodes(e, h)

	// A restore changes both objects at once. The pause stands in for that.
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload, pool.Rollout.Paused = e.Payload, true })
	e.WaitReason(h, reason.RolloutPaused)
	putStatus(e, h, older)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.Paused = false })
	e.WaitReason(h, reason.HostAhead)
	history.check(0, h)

	ask(e, h, v1alpha1.ActionReconfigure, "true")
	waitUpToDate(e, h)
	history.check(1, h)
}

func TestAHostOfAnotherClusterIsLeftAsItIs(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	history := watchNodes(e, h)
	state, err := h.ReadFile(statePath)
	e.Must(err)
	e.Must(h.WriteFile(statePath, bytes.ReplaceAll(state, []byte(e.WindowsHost(h).Status.Facts.ClusterID), []byte("another-cluster"))))

	loseStatus(e, h)
	waitEntry(e, h.DNSName, v1alpha1.PhaseRefused, reason.ForeignCluster)
	e.Unlist(h)
	waitEntryGone(e, h.DNSName)

	history.check(0, h)
	if processOf(e, h, "kubelet.exe").PID == 0 {
		t.Error("its kubelet was stopped")
	}
}

func TestDeletingTheNamespaceAndTheCRDsRemovesNoNodeAndDoesNotHang(t *testing.T) {
	e := labtest.Own(t, lab.Options{})
	// The watcher's own account would go with the namespace. The worst case is one that can still act.
	admin, err := os.ReadFile(e.Kubeconfig)
	e.Must(errors.Join(err, os.WriteFile(e.Dir+"/secrets/watcher.kubeconfig", admin, 0o600), e.RestartServices(e.Ctx)))
	hosts := e.NewHosts(2)
	listed, direct := hosts[0], hosts[1]
	enroll := func() {
		e.List(listed)
		e.Must(e.Client.Create(e.Ctx, &v1alpha1.WindowsHost{ObjectMeta: metav1.ObjectMeta{Name: direct.Name}, Spec: v1alpha1.HostSpec{Address: direct.DNSName}}))
	}
	enroll()
	e.WaitReady(hosts...)
	history := watchNodes(e, hosts...)

	deleteAndWait(e, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: lab.Namespace}})
	e.Must(install.Namespace(e.Ctx, e.Client, lab.Namespace))
	e.Must(e.Client.Create(e.Ctx, keySecret(e.Key.Private, nil)))
	e.Must(e.Replicas(lab.Watcher)[0].Stop())
	e.Must(e.Replicas(lab.Watcher)[0].Start(e.Ctx))
	e.WaitReason(listed, reason.SourceMissing)

	for _, plural := range []string{"windowshosts", "windowspools"} {
		deleteAndWait(e, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural + ".casement.dev"}})
	}
	history.check(0, hosts...)

	e.Must(errors.Join(install.CRDs(e.Ctx, e.Client), install.DefaultPool(e.Ctx, e.Client, e.PoolSpec())))
	enroll()
	waitUpToDate(e, hosts...)
	history.check(0, hosts...)
}

func deleteAndWait(e *labtest.Env, object client.Object) {
	e.T.Helper()
	e.Must(e.Client.Delete(e.Ctx, object))
	e.Eventually(object.GetName()+" to go", func() error {
		if err := e.Client.Get(e.Ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("it is still there")
	})
}

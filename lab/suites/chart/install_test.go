package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/internal/install"
	"github.com/casement-project/casement/internal/natsd"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// ownPassword has what NATS or Kubernetes could take for a number, a variable, a comment or an escape.
const ownPassword = `9k$(POD_IP)$x"#\n{,`

// One installation goes through its whole life, as each control plane takes long to start.
func TestTheChartFromInstallToReinstall(t *testing.T) {
	r := newRig(labtest.Own(t, lab.Options{Bare: true, NodeGracePeriod: time.Hour}))
	h := r.NewHost(lab.HostOptions{})

	r.step("the chart finds the namespace of the cluster's Prometheus", findPrometheus)
	r.step("an install before the key exists says what is missing, and the host joins once it does", func(r *rig) { installWithoutKey(r, h) })
	r.step("values that are forgotten do not empty the default pool", upgradeWithoutValues)
	r.step("a password in the pool's URLs reaches no ConfigMap", upgradeWithPassword)
	r.step("each account is refused the others' verbs", checkVerbs)
	r.step("the CLI reaches the admin API with the Job's CA", func(r *rig) { checkAdminAPI(r, h) })
	r.step("a new payload in the values upgrades the host", func(r *rig) { upgradeHost(r, h) })

	workload := r.Deploy(1, nil)
	before, workloadPods := stateOf(r, h), r.Pods(workload)
	undisturbed := func(r *rig) {
		r.T.Helper()
		r.WaitReady(h)
		if diff := cmp.Diff(before, stateOf(r, h)) + cmp.Diff(workloadPods, r.Pods(workload)); diff != "" {
			r.T.Errorf("the node was disturbed (-before +after):\n%s", diff)
		}
	}
	r.step("an upgrade brings the CRDs along and keeps the credentials", upgradeChart)
	r.step("each NATS user is refused the others' subjects", checkSubjects)
	r.step("a site serves its own hosts and can claim no others", serveSite)
	r.step("the upgrade disturbed no node", undisturbed)
	r.step("an uninstall leaves the hosts, the pool and the nodes", func(r *rig) {
		uninstall(r)
		undisturbed(r)
	})
	r.step("installing again, as on OpenShift and with three NATS servers, picks the fleet up", func(r *rig) {
		reinstall(r)
		undisturbed(r)
	})
	r.step("with an external NATS the host leaves", func(r *rig) {
		useExternalNATS(r)
		remove(r, h)
		if left := must(h.Find("kubelet.exe")); len(left) > 0 {
			r.T.Errorf("left on the host: %v", left)
		}
	})
	r.step("the chart takes over from casement serve", takeOverFromServe)
	r.step("an upgrade from a chart that held the pool keeps it, and the values in charge of it", upgradeFromChartWithPool)
	r.step("the Job takes the pool over from whoever applied the chart", takeOverPoolFields)
	r.step("the Job checks and never changes the user's own Secrets", checkExistingSecrets)
}

func installWithoutKey(r *rig, h *lab.Host) {
	key := r.secret(v1alpha1.KeySecret)
	r.Must(r.Client.Delete(r.Ctx, key))
	notes := r.release("install")
	for _, want := range []string{"create secret generic cloud-private-key", "create configmap windows-instances"} {
		if !strings.Contains(notes, want) {
			r.T.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
	if count := len(r.pods("watcher")); count != 2 {
		r.T.Errorf("%d watchers, want 2", count)
	}
	if err := r.Client.Get(r.Ctx, client.ObjectKey{Name: "casement-setup"}, new(rbacv1.ClusterRoleBinding)); !apierrors.IsNotFound(err) {
		r.T.Errorf("the Job's rights outlive it: %v", err)
	}
	r.List(h)
	r.WaitReason(h, reason.KeyMissing)
	upgradeAndWait(r)
	r.Must(r.Client.Create(r.Ctx, &corev1.Secret{ObjectMeta: own(key.Name), Data: key.Data}))
	r.WaitReady(h)
}

func upgradeHost(r *rig, h *lab.Host) {
	old, spec := r.WindowsHost(h).Status.Revision, r.PoolSpec()
	spec.Payload = must(r.Publish(r.Ctx, lab.Release{Build: "next"}))
	set(r, "defaultPool.spec", spec)
	if notes := r.release("upgrade"); strings.Contains(notes, "Missing") {
		r.T.Errorf("nothing is missing, but the notes say:\n%s", notes)
	}
	r.WaitFor(h, "the new revision", func(record *v1alpha1.WindowsHost) bool { return record.Status.Revision != old })
	r.WaitReady(h)
}

// hostState is what a cordon, a restart or a change on the host would alter.
type hostState struct {
	Node, Record types.UID
	NodeVersion  string
	Processes    []host.Process
	Changes      []string
}

func stateOf(r *rig, h *lab.Host) hostState {
	node := r.Node(h)
	return hostState{
		Node: node.UID, Record: r.WindowsHost(h).UID, NodeVersion: node.ResourceVersion,
		Processes: slices.DeleteFunc(must(h.Sim.Host().Processes.List()), func(p host.Process) bool {
			return strings.Contains(p.Program, hostfile.Directory)
		}),
		Changes: slices.DeleteFunc(h.Commands(), func(command string) bool { return strings.Contains(command, " probe ") }),
	}
}

func upgradeChart(r *rig) {
	checkCRD := ageCRD(r)
	credentials := func() []string {
		return []string{r.ca("casement-nats-ca"), r.secret("casement-admin-tls").ResourceVersion, r.secret("casement-nats-watcher").ResourceVersion}
	}
	before := credentials()

	set(r, "image.tag", "new")
	set(r, "sites", []string{site})
	set(r, "nats.tls.extraNames", []string{r.node.ServiceAddress("casement-nats")})
	r.release("upgrade")

	checkCRD()
	if !slices.Equal(before, credentials()) {
		r.T.Error("the upgrade changed a password, a CA or the admin API's certificate")
	}
}

func takeOverFromServe(r *rig) {
	uninstall(r)
	r.Must(r.Client.Delete(r.Ctx, &v1alpha1.WindowsPool{ObjectMeta: named(v1alpha1.DefaultPool)}))
	r.Must(errors.Join(install.JoinAccount(r.Ctx, r.Client, lab.Namespace), install.DefaultPool(r.Ctx, r.Client, r.PoolSpec())))
	set(r, "defaultPool.spec", json.RawMessage("null"))
	_, err := helm(r.T, r.Kubeconfig, append([]string{"install", "casement", chart, "--namespace", lab.Namespace, "--take-ownership"}, r.settings...)...)
	r.Must(err)
	var pool v1alpha1.WindowsPool
	r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: v1alpha1.DefaultPool}, &pool))
	equal(r.T, "the adopted pool", pool.Spec, r.PoolSpec())
}

func uninstall(r *rig) {
	_, err := helm(r.T, r.Kubeconfig, "uninstall", "casement", "--namespace", lab.Namespace)
	r.Must(err)
	r.until("the pods to go", func() error {
		if left := r.pods(""); len(left) > 0 {
			return fmt.Errorf("%s is still there", left[0].Name)
		}
		return nil
	})
	r.Must(r.Client.Get(r.Ctx, client.ObjectKey{Name: v1alpha1.DefaultPool}, new(v1alpha1.WindowsPool)))
	if streams := must(filepath.Glob(r.node.ClaimDir("data-casement-nats-0") + "/jetstream/*/streams/" + bus.EventsStream)); len(streams) != 1 {
		r.T.Error("the event history is not on the volume")
	}
}

func reinstall(r *rig) {
	for _, name := range []string{"openshift-config", "openshift-machine-api"} {
		r.Must(install.Namespace(r.Ctx, r.Client, name))
	}
	set(r, "openshift.enabled", true)
	set(r, "openshift.exporter", false) // Nothing here issues its certificate.
	set(r, "openshift.otherWMCOImages", []string{wmcoImage})
	set(r, "nats.replicas", 3)
	r.Must(r.Client.Create(r.Ctx, &corev1.Secret{ObjectMeta: own("mine"), StringData: map[string]string{"password": ownPassword}}))
	set(r, "nats.existingSecrets.watcher", "mine")
	checkCRD := ageCRD(r)
	r.release("install")

	checkCRD()
	_, err := os.Stat(r.fileIn("configurator", "/wmco/0123456789ab/kube-node/kubelet.exe.tar.gz"))
	r.Must(err)
	if !as(r, "watcher")(request{verb: "list", group: "machine.openshift.io", resource: "machines", namespace: "openshift-machine-api"}) {
		r.T.Error("the watcher may not list Machines")
	}
	// A host that joins and leaves shows that the new watcher has judged the fleet.
	witness := r.Join(1)[0]
	if copies := streamInfo(r, bus.EventsStream).Config.Replicas; copies != 3 {
		r.T.Errorf("the events have %d copies, want 3", copies)
	}
	if _, err := os.Stat(r.fileIn("nats", "/data/cluster/jetstream")); err != nil {
		r.T.Errorf("the cluster does not keep its streams apart from the lone server's: %v", err)
	}
	remove(r, witness)
}

// remove confirms the removal, since this test's add up to more than the guard lets through.
func remove(r *rig, h *lab.Host) {
	r.Must(r.Ask(r.Ctx, r.WindowsHost(h), v1alpha1.ActionConfirmRemoval, "true"))
	r.Unlist(h)
	r.WaitGone(h)
}

func useExternalNATS(r *rig) {
	passwords := map[bus.User]string{bus.Watcher: ownPassword}
	for _, user := range []bus.User{bus.Drainer, bus.Approver, bus.Configurator(v1alpha1.DefaultSite)} {
		passwords[user] = r.password(user)
	}
	options := must(natsd.Options(filepath.Join(r.Dir, "external-nats"), passwords))
	options.Host = r.Address
	server := must(natsd.Start(options))
	context.AfterFunc(r.Ctx, server.Shutdown)

	set(r, "nats.external.url", server.ClientURL())
	set(r, "nats.replicas", 1)
	r.release("upgrade")
	if len(r.pods("nats")) > 0 {
		r.T.Error("the chart's own NATS still runs")
	}
}

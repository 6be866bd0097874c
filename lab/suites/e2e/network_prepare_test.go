package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/controlplane"
	"github.com/casement-project/casement/lab/labtest"
)

// wantCasement runs the CLI as the cluster's administrator, and checks how it ends and what it prints.
func wantCasement(e *labtest.Env, stdin, args string, succeeds bool, words ...string) {
	e.T.Helper()
	env, err := e.Env(e.Ctx)
	e.Must(err)
	cmd := exec.CommandContext(e.Ctx, filepath.Join(e.Dir, "bin", "casement"), strings.Fields(args)...)
	cmd.Env, cmd.Stdin = append(os.Environ(), env...), strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if (err == nil) != succeeds {
		e.T.Fatalf("casement %s ended with %v:\n%s", args, err, out)
	}
	e.T.Logf("casement %s\n%s", args, out)
	for _, word := range words {
		if !strings.Contains(string(out), word) {
			e.T.Errorf("casement %s does not say %q", args, word)
		}
	}
}

// joinAfterPrepare takes a host through a cluster whose network is as first installed.
func joinAfterPrepare(e *labtest.Env, settings ...string) *lab.Host {
	h := e.NewHosts(1)[0]
	h.Sim.Intercept(func(change simhost.Change) error {
		if !strings.Contains(change.Target, hostfile.Directory) {
			e.T.Errorf("a waiting host was changed: %s %s", change.Kind, change.Target)
		}
		return nil
	})
	e.List(h)
	message := e.WaitReason(h, reason.NetworkNotPrepared).Status.Message
	for _, setting := range settings {
		if !strings.Contains(message, setting) {
			e.T.Errorf("%q is not in the host's message: %s", setting, message)
		}
	}
	e.WaitPool("the pool's reason", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == reason.NetworkNotPrepared })
	wantCasement(e, "n\n", "network prepare", false, append(settings, "UDP port 4789", "nothing was done")...)
	wantCasement(e, "", "check --cluster", false, append(settings, "casement network prepare")...)

	h.Sim.Intercept(nil)
	wantCasement(e, "", "network prepare --yes", true, "Changed")
	e.WaitReady(h)
	e.Deploy(1, nil)
	wantCasement(e, "", "check --cluster", true, "Casement runs kube-proxy")
	wantCasement(e, "", "network prepare", true, "nothing to change")
	return h
}

func TestHostsWaitUntouchedUntilStockCalicoIsPrepared(t *testing.T) {
	e := labtest.Own(t, lab.Options{Network: lab.Calico, StockNetwork: true})
	// Calico makes this object only when it first gives out an address.
	kubectl(e, "delete ipamconfig default")

	// Someone who may make only the first change makes none: strictAffinity is still named below.
	kubectl(e, "create serviceaccount ipam")
	kubectl(e, "create clusterrole ipam --verb=create,patch --resource=ipamconfigs")
	kubectl(e, "create clusterrolebinding ipam --clusterrole=ipam --serviceaccount="+lab.Namespace+":ipam")
	kubectl(e, "create clusterrolebinding ipam-reads --clusterrole=casement-watcher --serviceaccount="+lab.Namespace+":ipam")
	config, err := e.Cluster.AsServiceAccount(e.Ctx, lab.Namespace, "ipam")
	e.Must(err)
	limited := filepath.Join(t.TempDir(), "kubeconfig")
	e.Must(controlplane.WriteKubeconfig(limited, config, lab.Namespace))
	wantCasement(e, "", "network prepare --yes --api-server=https://api.lab.test --kubeconfig="+limited, false, "nothing was changed")

	joinAfterPrepare(e, "strictAffinity", "kubernetes-services-endpoint", "serviceCIDRs", "windowsDataplane", "encapsulation", "bgp")
	if got := kubectl(e, "get ipamconfig default --output=jsonpath={.spec.autoAllocateBlocks}"); got != "true" {
		t.Errorf("autoAllocateBlocks is %q", got)
	}
}

func kubectl(e *labtest.Env, args string) string {
	e.T.Helper()
	out, err := e.Kubectl(e.Ctx, strings.Fields(args)...).CombinedOutput()
	if err != nil {
		e.T.Fatalf("kubectl %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// checkLinuxNodeWithOldVNI registers a Linux node whose flanneld has not read the new config.
func checkLinuxNodeWithOldVNI(e *labtest.Env) {
	node := &corev1.Node{}
	node.Name = "linux-1"
	node.Labels = map[string]string{corev1.LabelOSStable: "linux"}
	node.Annotations = map[string]string{"flannel.alpha.coreos.com/backend-data": `{"VNI":1,"VtepMAC":"02:00:00:00:00:01"}`}
	node.Spec.PodCIDR = "10.244.200.0/24"
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	e.Must(e.Client.Create(e.Ctx, node))
	wantCasement(e, "", "check --cluster", false, "with VNI 4096")
	e.Must(e.Client.Delete(e.Ctx, node))
}

func TestHostsWaitUntouchedUntilStockFlannelIsPrepared(t *testing.T) {
	e := labtest.Own(t, lab.Options{Network: lab.Flannel, StockNetwork: true})
	h := joinAfterPrepare(e, "Backend.VNI", "Backend.Port")
	checkLinuxNodeWithOldVNI(e)

	// With Flannel's DaemonSet gone the node keeps its revision and gets live changes, but starts no upgrade.
	before := e.WindowsHost(h).Status
	set := new(appsv1.DaemonSet)
	e.Must(e.Client.Get(e.Ctx, client.ObjectKey{Namespace: "kube-flannel", Name: "kube-flannel-ds"}, set))
	if set.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] == "" {
		t.Error("Flannel was not restarted")
	}
	e.Must(e.Client.Delete(e.Ctx, set))
	pool := e.WaitPool("the hold", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == reason.NetworkNotPrepared })
	if pool.Status.Revision != before.Revision {
		t.Errorf("the pool went from revision %s to %s", before.Revision, pool.Status.Revision)
	}
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Registries = []v1alpha1.Registry{{Host: "registry.lab.test", Mirrors: []string{"mirror.lab.test"}}}
		pool.Payload.PauseImage = "registry.lab.test/pause"
	})
	after := e.WaitFor(h, "the mirror, and a held upgrade", func(record *v1alpha1.WindowsHost) bool {
		return record.Status.Facts.LiveHash != before.Facts.LiveHash && record.Status.Reason == reason.NetworkNotPrepared
	}).Status
	if after.Revision != before.Revision || after.Task != nil {
		t.Errorf("the host runs revision %s, with the task %v", after.Revision, after.Task)
	}
}

package openshift

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/openshift"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/pki"
	"github.com/casement-project/casement/lab/labtest"
)

const (
	hostConfig  = `C:\ProgramData\Casement\config\`
	mirrorsFile = hostConfig + `registries\registry.lab.test\hosts.toml`
)

// watchCordons returns a function that tells which nodes have been cordoned since, and how many at most at once.
// It sees every version of every Node, so a short cordon cannot slip by.
func watchCordons(e *labtest.Env, hosts []*lab.Host) func() (ever []string, most int) {
	e.T.Helper()
	nodes := e.Cluster.Client.CoreV1().Nodes()
	list, err := nodes.List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	return func() (ever []string, most int) {
		e.T.Helper()
		last := e.Node(hosts[0])
		patch(e, last, `{"metadata":{"annotations":{"lab.casement.dev/seen":%q}}}`, last.ResourceVersion)
		changes, err := nodes.Watch(e.Ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		e.Must(err)
		defer changes.Stop()
		out := map[string]bool{}
		for change := range changes.ResultChan() {
			n, isNode := change.Object.(*corev1.Node)
			if !isNode {
				break
			}
			if delete(out, n.Name); n.Spec.Unschedulable && slices.ContainsFunc(hosts, func(h *lab.Host) bool { return h.Name == n.Name }) {
				out[n.Name], ever = true, append(ever, n.Name)
			}
			if most = max(most, len(out)); n.ResourceVersion == last.ResourceVersion {
				slices.Sort(ever)
				return slices.Compact(ever), most
			}
		}
		e.T.Fatal("the Nodes' history broke off")
		return nil, 0
	}
}

func addMirrorSet(e *labtest.Env) *configv1.ImageDigestMirrorSet {
	e.T.Helper()
	set := &configv1.ImageDigestMirrorSet{ObjectMeta: objectMeta("", e.Pool)}
	set.Spec.ImageDigestMirrors = []configv1.ImageDigestMirrors{
		{Source: "registry.lab.test/app", Mirrors: []configv1.ImageMirror{"mirror.lab.test/copies/app"}},
	}
	e.Must(e.Client.Create(e.Ctx, set))
	afterwards(e, func(ctx context.Context) error { return client.IgnoreNotFound(e.Client.Delete(ctx, set)) })
	return set
}

func TestAMirrorSetReachesEveryNodeWithNoDrainWhileOneHostIsDead(t *testing.T) {
	e := labtest.Exclusive(t)
	set, listed := newMachineSet(e, 1, ""), e.Join(2)
	_, machines := set.ready(1)
	dead, alive := listed[0], []*lab.Host{listed[1], machines[0]}
	cordons := watchCordons(e, append(alive, dead))
	dead.PowerOff()

	mirrors := addMirrorSet(e)
	waitFile(e, mirrorsFile, `[host."https://mirror.lab.test/v2/copies"]`, alive...)
	waitFile(e, mirrorsFile, "Basic "+base64.StdEncoding.EncodeToString([]byte("lab:mirror")), alive...)
	e.WaitReason(dead, reason.ConnectionRefused)
	e.Must(dead.PowerOn(e.Ctx))
	waitFile(e, mirrorsFile, "mirror.lab.test", dead)

	e.Must(e.Client.Delete(e.Ctx, mirrors))
	e.Eventually("the mirror to go", func() error {
		if _, err := alive[0].ReadFile(mirrorsFile); err == nil {
			return errors.New("its file is still there")
		}
		return nil
	})
	if ever, _ := cordons(); len(ever) > 0 {
		t.Errorf("%v were cordoned", ever)
	}
}

func TestAProxyChangeRollsWithinTheBudget(t *testing.T) {
	e := labtest.Exclusive(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.MaxUnavailable = new(intstr.FromInt32(2)) })
	set, listed := newMachineSet(e, 2, ""), e.Join(2)
	_, machines := set.ready(2)
	hosts := append(listed, machines...)
	before := e.WaitPool("four hosts", func(p *v1alpha1.WindowsPool) bool { return p.Status.Updated == 4 })
	cordons := watchCordons(e, hosts)

	proxy, address := &configv1.Proxy{ObjectMeta: objectMeta("", "cluster")}, "http://"+e.Address+":3128"
	afterwards(e, func(ctx context.Context) error {
		return e.Client.Status().Patch(ctx, proxy, mergePatch(`{"status":{"httpsProxy":null,"noProxy":null}}`))
	})
	e.Must(e.Client.Status().Patch(e.Ctx, proxy, mergePatch(`{"status":{"httpsProxy":%q,"noProxy":".lab.test"}}`, address)))
	e.WaitPool("the rollout", func(p *v1alpha1.WindowsPool) bool {
		return p.Status.Revision != before.Status.Revision && p.Status.Updated == 4
	})
	e.WaitReady(hosts...)

	if ever, most := cordons(); len(ever) != 4 || most > 2 {
		t.Errorf("%v were drained, %d at once; want all four, and at most 2", ever, most)
	}
	for _, h := range hosts {
		if state, _ := h.ReadFile(`C:\ProgramData\Casement\state.json`); !strings.Contains(string(state), "HTTPS_PROXY="+address) {
			t.Errorf("%s has no proxy", h.Name)
		}
	}
}

func TestAnInputThatGoesBadIsHeldWhileOthersStillChange(t *testing.T) {
	e := labtest.Exclusive(t)
	h := e.Join(1)[0]
	cordons := watchCordons(e, []*lab.Host{h})
	proxyCA, registryCA, kubeletCA := pki.NewCA("proxy").Cert, pki.NewCA("registry").Cert, pki.NewCA("kubelet clients").Cert

	proxy := &configv1.Proxy{ObjectMeta: objectMeta("", "cluster")}
	bundle := &corev1.ConfigMap{ObjectMeta: objectMeta(openshift.ConfigNamespace, "user-ca-bundle"), Data: map[string]string{"ca-bundle.crt": string(proxyCA)}}
	controller := &machineconfigv1.ControllerConfig{ObjectMeta: objectMeta("", "machine-config-controller")}
	workers := &machineconfigv1.MachineConfigPool{ObjectMeta: objectMeta("", "worker")}
	pull := &corev1.Secret{ObjectMeta: objectMeta(openshift.ConfigNamespace, "pull-secret")}
	e.Must(e.Client.Get(e.Ctx, client.ObjectKeyFromObject(pull), pull))
	pull.ResourceVersion = ""
	encode := base64.StdEncoding.EncodeToString
	repair := func(ctx context.Context) error {
		return errors.Join(
			e.Client.Patch(ctx, proxy, mergePatch(`{"spec":{"trustedCA":{"name":""}}}`)),
			e.Client.Patch(ctx, controller, mergePatch(`{"spec":{"kubeAPIServerServingCAData":%q,"imageRegistryBundleUserData":[]}}`, encode(e.Cluster.CA))),
			e.Client.Patch(ctx, workers, mergePatch(`{"spec":{"configuration":{"name":"rendered-worker-1"}}}`)),
			client.IgnoreAlreadyExists(e.Client.Create(ctx, pull.DeepCopy())), client.IgnoreNotFound(e.Client.Delete(ctx, bundle)))
	}
	afterwards(e, repair)

	addMirrorSet(e)
	e.Must(e.Client.Create(e.Ctx, bundle))
	patch(e, proxy, `{"spec":{"trustedCA":{"name":%q}}}`, bundle.Name)
	patch(e, controller, `{"spec":{"imageRegistryBundleUserData":[{"file":"mirror.lab.test","data":%q}]}}`, encode(registryCA))
	kept := map[string][]string{hostConfig + "trusted-cas.crt": {string(proxyCA), string(registryCA)}, mirrorsFile: {"Authorization"}}
	checkKept := func() {
		for path, texts := range kept {
			for _, text := range texts {
				waitFile(e, path, text, h)
			}
		}
	}
	checkKept()

	e.Must(e.Client.Delete(e.Ctx, pull))
	patch(e, bundle, `{"data":{"ca-bundle.crt":%q}}`, proxyCA[:100])
	patch(e, workers, `{"spec":{"configuration":{"name":"rendered-worker-2"}}}`)
	e.WaitPool("all three to be named", func(p *v1alpha1.WindowsPool) bool {
		return p.Status.Reason == reason.ClusterInputHeld && !slices.ContainsFunc([]string{pull.Name, bundle.Name, "rendered-worker-2"},
			func(name string) bool { return !strings.Contains(p.Status.Message, name) })
	})
	waitMetric(e, "casement_cluster_inputs_held 3", true)
	patch(e, controller, `{"spec":{"kubeAPIServerServingCAData":%q}}`, encode(slices.Concat(e.Cluster.CA, kubeletCA)))
	waitFile(e, hostConfig+"kubelet-client-ca.crt", string(kubeletCA), h)
	checkKept()

	// A new watcher has no last good value, and so changes nothing at all.
	watcher := e.Replicas(lab.Watcher)[0]
	e.Must(errors.Join(watcher.Stop(), watcher.Start(e.Ctx)))
	e.WaitReason(h, reason.ClusterInputMissing)
	checkKept()

	e.Must(repair(e.Ctx))
	e.WaitPool("the repair", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == "" })
	if ever, _ := cordons(); len(ever) > 0 {
		t.Errorf("%v was cordoned", ever)
	}
}

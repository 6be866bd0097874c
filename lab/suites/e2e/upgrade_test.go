package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAnUpgradeStagesWhileServingRestartsOnlyWhatChangedAndPrunes(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	history, containerd := watchNodes(e, h), processOf(e, h, "containerd.exe")
	var mu sync.Mutex
	var placed []string
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == "rename" && strings.Contains(change.Target, `\bin\`) {
			var node corev1.Node
			err := e.Client.Get(e.Ctx, client.ObjectKey{Name: h.Name}, &node)
			mu.Lock()
			defer mu.Unlock()
			placed = append(placed, fmt.Sprintf("%s serving=%t", change.Target[strings.LastIndex(change.Target, `\`)+1:], err == nil && !node.Spec.Unschedulable))
		}
		return nil
	})

	for _, build := range []string{"a", "b"} {
		before := processOf(e, h, "kubelet.exe")
		e.Release(lab.Release{Build: build})
		waitUpToDate(e, h)
		if now := processOf(e, h, "kubelet.exe"); now.Program == before.Program {
			t.Errorf("release %s runs from the folder of the last one, %s", build, now.Program)
		}
	}

	history.check(2, h)
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"kubelet.exe serving=true", "kubelet.exe serving=true"}; !slices.Equal(placed, want) {
		t.Errorf("the binaries put in place were %q, want %q", placed, want)
	}
	if processOf(e, h, "containerd.exe") != containerd {
		t.Error("containerd was restarted")
	}
	if kubelets, err := h.Find(`\kubelet.exe`); err != nil || len(kubelets) != 2 {
		t.Errorf("the host has the kubelets %v (%v), want the present and the previous one", kubelets, err)
	}
}

func TestKubeletSettingsAndAProxyRollOutAndKubectlCanWaitForThem(t *testing.T) {
	e := labtest.Shared(t)
	hosts := e.Join(2)
	history := watchNodes(e, hosts...)
	e.SetPool(func(pool *v1alpha1.PoolSpec) {
		pool.Kubelet = &runtime.RawExtension{Raw: []byte(`{"maxPods":42}`)}
		pool.Proxy = &v1alpha1.Proxy{HTTPSProxy: "http://proxy.lab.test:3128", NoProxy: e.Address}
	})
	kubectl := func(args ...string) string {
		out, err := e.Kubectl(e.Ctx, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}

	kubectl("wait", "--timeout=3m", "--for=condition=UpToDate", "windowspool/"+e.Pool)
	for _, h := range hosts {
		if e.WindowsHost(h).Status.UpgradedAt == nil {
			t.Errorf("kubectl wait returned before %s was upgraded", h.Name)
		}
		kubectl("wait", "--timeout=3m", "--for=condition=Ready", "windowshost/"+h.DNSName)
		e.Eventually("the new capacity", func() error {
			if pods := e.Node(h).Status.Capacity.Pods().Value(); pods != 42 {
				return fmt.Errorf("it is %d", pods)
			}
			return nil
		})
		if state, _ := h.ReadFile(statePath); !strings.Contains(string(state), "HTTPS_PROXY=http://proxy.lab.test:3128") {
			t.Errorf("the services of %s have no proxy", h.Name)
		}
	}
	history.check(1, hosts...)
	if history.peak() != 1 {
		t.Errorf("%d nodes were out at once, want 1", history.peak())
	}
	e.Eventually("the pool's columns", func() error {
		out := kubectl("get", "windowspools", e.Pool)
		if !regexp.MustCompile(`HOSTS +UPDATED +UNAVAILABLE +FAILED.*\n\S+ +2 +2 +0 +0 `).MatchString(out) {
			return errors.New(out)
		}
		return nil
	})
}

func TestLockedExecutablesCannotStopAnUpgrade(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	e.Must(h.Fault(e.Ctx, "lock-binaries", true))
	for _, build := range []string{"a", "b"} {
		e.Release(lab.Release{Build: build, ContainerdVersion: "2.4.9"})
		waitUpToDate(e, h)
	}
}

func TestACrashingKubeletReachesOneHostWhichRollsBackAndANewCAStillReachesAll(t *testing.T) {
	e := labtest.Shared(t)
	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Rollout.MaxUnavailable = unavailable(3) })
	hosts := e.Join(3)
	history := watchNodes(e, hosts...)
	good := processOf(e, hosts[0], "kubelet.exe").Program

	e.Release(lab.Release{KubeletCrashes: true})
	pool := e.WaitPool("the halt", func(p *v1alpha1.WindowsPool) bool { return p.Status.Reason == reason.RolloutHalted })
	i := slices.IndexFunc(hosts, func(h *lab.Host) bool { return e.WindowsHost(h).Status.Failure != nil })
	canary, others := hosts[i], slices.Delete(slices.Clone(hosts), i, i+1)
	if message := pool.Status.Message; !strings.Contains(message, canary.DNSName) || !strings.Contains(message, "kubelet") {
		t.Errorf("the halt's message %q does not name the host and the cause", message)
	}
	waitEntry(e, canary.DNSName, v1alpha1.PhaseReady, reason.RolledBack)

	trustNewCA(e, hosts...)
	for _, h := range others {
		e.WaitReason(h, reason.RolloutHalted)
	}
	for _, h := range hosts {
		if running := processOf(e, h, "kubelet.exe").Program; running != good {
			t.Errorf("%s runs %q, want %s", h.Name, running, good)
		}
	}

	e.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Payload = e.Payload })
	waitUpToDate(e, hosts...)
	history.check(1, canary)
	history.check(0, others...)
}

func TestAnAdministratorsCordonOutlastsAnUpgrade(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	patchNode(e, h, `{"spec":{"unschedulable":true}}`)
	history := watchNodes(e, h)
	e.Release(lab.Release{Build: "next"})
	e.WaitFor(h, "the upgrade", func(r *v1alpha1.WindowsHost) bool { return r.Status.UpgradedAt != nil && r.Status.Task == nil })
	history.check(0, h) // Lifting it, and cordoning again, would count.
	if !e.Node(h).Spec.Unschedulable {
		t.Error("the cordon was lifted")
	}
}

func TestAnInvalidPoolSaysWhyAndChangesNoHost(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	history, kubelet := watchNodes(e, h), processOf(e, h, "kubelet.exe")
	for cause, spoil := range map[string]func(*v1alpha1.PoolSpec){
		`"maxPod"`:                  func(p *v1alpha1.PoolSpec) { p.Kubelet = &runtime.RawExtension{Raw: []byte(`{"maxPod":42}`)} },
		"newer than the API server": func(p *v1alpha1.PoolSpec) { p.Payload.Kubelet.Version = "v1.99.0" },
		"no Secret absent":          func(p *v1alpha1.PoolSpec) { p.RegistryAuthSecret = "absent" },
	} {
		e.SetPool(func(pool *v1alpha1.PoolSpec) {
			*pool = e.PoolSpec()
			spoil(pool)
		})
		e.WaitPool(cause, func(p *v1alpha1.WindowsPool) bool {
			return p.Status.Reason == reason.PoolInvalid && strings.Contains(p.Status.Message, cause)
		})
	}
	e.SetPool(func(pool *v1alpha1.PoolSpec) { *pool = e.PoolSpec() })
	waitUpToDate(e, h)
	history.check(0, h)
	if processOf(e, h, "kubelet.exe") != kubelet {
		t.Error("the kubelet was restarted")
	}
}

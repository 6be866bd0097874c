package openshift

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/link"
	"github.com/casement-project/casement/lab/sim"
)

// holdChange stops a host at its next change of this kind, and returns once it is there.
func holdChange(e *labtest.Env, h *lab.Host, kind, target string, cause func()) (release func()) {
	e.T.Helper()
	reached, released := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(released) })
	e.T.Cleanup(release)
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Kind == kind && change.Target == target {
			arrive()
			<-released
		}
		return nil
	})
	cause()
	e.Eventually(kind+" "+target, func() error {
		select {
		case <-reached:
			return nil
		default:
			return errors.New("the host has not got there")
		}
	})
	return release
}

// waitBoot returns the Node once its kubelet has reported from the host's present boot.
func waitBoot(e *labtest.Env, h *lab.Host) (node corev1.Node) {
	e.T.Helper()
	e.Eventually("the kubelet's report", func() error {
		err := e.Client.Get(e.Ctx, client.ObjectKey{Name: h.Name}, &node)
		if got := node.Status.NodeInfo.BootID; err == nil && got != h.Sim.Settings().BootID {
			return fmt.Errorf("it is from boot %s", got)
		}
		return err
	})
	return node
}

// checkOverlay wants a pod network, and a kube-proxy that has accepted this boot's source VIP.
func checkOverlay(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	e.Must(h.Sim.CheckPodNetwork())
	vip, err := h.Sim.Host().HNS.Endpoint(sim.OverlayNetwork, "VIPEndpoint")
	e.Must(err)
	waitFile(e, `C:\var\log\kube-proxy\kube-proxy.log`, "with source VIP "+vip+"\n", h)
}

func TestAJoinAndARebootWaitForThePodNetworkAndKeepTheMetadataRoute(t *testing.T) {
	e := labtest.Shared(t)
	h := e.NewHosts(1)[0]
	checkRoute := func(when string) {
		if routes := h.Sim.List(simhost.Routes); len(routes) != 1 {
			t.Errorf("%s the host has the routes %v", when, routes)
		}
	}

	release := holdChange(e, h, "network-create", sim.BaseNetwork, func() { e.List(h) })
	if node := waitBoot(e, h); lab.Ready(&node) || e.WindowsHost(h).Status.Phase != v1alpha1.PhaseJoining {
		t.Fatalf("with no pod network the Node is Ready, or the join is over: %s", lab.Describe(e.WindowsHost(h)))
	}
	// The host gets there by itself while SSH is away.
	e.Must(h.SetLink(link.Refusing))
	release()
	e.Eventually("the pod network", h.Sim.CheckPodNetwork)
	e.Must(h.SetLink(link.Up))
	e.WaitReady(h)
	checkOverlay(e, h)
	checkRoute("after the join")

	release = holdChange(e, h, "network-create", sim.OverlayNetwork, func() { e.Must(e.Ask(e.Ctx, e.WindowsHost(h), v1alpha1.ActionReboot, "true")) })
	e.WaitFor(h, "the check after the boot", func(r *v1alpha1.WindowsHost) bool {
		return r.Status.Task != nil && r.Status.Task.Step == v1alpha1.StepVerify
	})
	if node := waitBoot(e, h); lab.Ready(&node) || !node.Spec.Unschedulable {
		t.Fatalf("with no pod network the Node has Ready=%t and cordon=%t", lab.Ready(&node), node.Spec.Unschedulable)
	}
	release()
	e.WaitReady(h)
	checkOverlay(e, h)
	checkRoute("after the reboot")

	e.Unlist(h)
	e.WaitGone(h)
	if networks, routes := h.Sim.Networks(), h.Sim.List(simhost.Routes); len(networks)+len(routes) > 0 {
		t.Errorf("the removal left the networks %v and the routes %v", networks, routes)
	}
}

func TestTheKubeletServesEachServicesLogWhereWMCOHadIt(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	for name, want := range map[string]string{
		"kubelet": "Kubelet version", "containerd": "successfully booted", "hybrid-overlay": "is up",
		"kube-proxy": "source VIP", "csi-proxy": "CSI-Proxy", "casement-agent": "activated",
	} {
		e.Eventually("the log of "+name, func() error {
			log, err := h.AskKubelet(e.Ctx, "/logs/"+name+"/"+name+".log")
			if err == nil && !strings.Contains(log, want) {
				return fmt.Errorf("it lacks %q:\n%s", want, log)
			}
			return err
		})
	}
}

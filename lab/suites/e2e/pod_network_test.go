package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/calicopod"
	"github.com/casement-project/casement/lab/labtest"
)

func TestAPodAndItsServiceHaveTheirNetworkFromJoinToRemoval(t *testing.T) {
	for mode, c := range map[lab.Network]struct {
		network string
		// stays is what is in HNS after the removal.
		stays []string
	}{
		lab.Flannel: {network: "flannel.4096"},
		lab.Calico:  {network: "Calico", stays: []string{"Calico", "External", "endpoint Calico_ep"}},
	} {
		t.Run(string(mode), func(t *testing.T) {
			e := labtest.Own(t, lab.Options{Network: mode})
			h := e.Join(1)[0]
			joined := checkHNS(e, h, c.network)
			checkServiceReachesPod(e, h, joined)

			e.Must(e.Ask(e.Ctx, e.WindowsHost(h), v1alpha1.ActionReboot, "true"))
			e.WaitFor(h, "the next boot", func(r *v1alpha1.WindowsHost) bool { return r.Status.Facts.BootID == "2" })
			e.WaitReady(h)
			if checkHNS(e, h, c.network).ID == joined.ID {
				t.Error("the node is back in service with the last boot's network")
			}

			if mode == lab.Calico {
				checkNotReadyUntilCalicoIsBack(e, h)
			}

			e.Unlist(h)
			e.WaitGone(h)
			if diff := cmp.Diff(c.stays, hnsObjects(e, h)); diff != "" {
				t.Errorf("HNS after the removal (-want +got):\n%s", diff)
			}
		})
	}
}

// checkNotReadyUntilCalicoIsBack reboots the host behind Casement's back, and holds up Calico's pod.
func checkNotReadyUntilCalicoIsBack(e *labtest.Env, h *lab.Host) {
	e.T.Helper()
	lastBoot := e.Node(h).Status.NodeInfo.BootID
	h.Sim.Intercept(func(change simhost.Change) error {
		if change.Target == calicopod.ConfigPath {
			return errors.New("the pod is slow to start")
		}
		return nil
	})
	e.Must(h.Fault(e.Ctx, "reboot", true))
	e.Eventually("the kubelet's first status", func() error {
		if e.Node(h).Status.NodeInfo.BootID == lastBoot {
			return errors.New("the Node has the last boot's ID")
		}
		return nil
	})
	if lab.Ready(e.Node(h)) {
		e.T.Error("the node is Ready while it has only the last boot's network")
	}
	h.Sim.Intercept(nil)
	e.Eventually("the node to take pods", func() error {
		if !lab.Serving(e.Node(h)) {
			return errors.New("it does not")
		}
		return h.Sim.CheckPodNetwork()
	})
}

// checkHNS does not wait, since a host that is Ready must have it all already.
func checkHNS(e *labtest.Env, h *lab.Host, name string) host.Network {
	e.T.Helper()
	network, err := h.Sim.Host().HNS.Network(name)
	e.Must(errors.Join(err, h.Sim.CheckPodNetwork()))
	if frontends := h.Sim.Dataplane().Frontends(); len(frontends["10.96.0.1:443/TCP"]) == 0 {
		e.T.Errorf("the API server's Service is not among %v", frontends)
	}
	return network
}

func checkServiceReachesPod(e *labtest.Env, h *lab.Host, network host.Network) {
	e.T.Helper()
	workload := e.Deploy(1, nil)
	address := e.Pods(workload)[0].Status.PodIP
	if afterSourceVIP := netip.MustParsePrefix(network.Subnet).Addr().Next().Next().Next(); address != afterSourceVIP.String() {
		e.T.Errorf("the first pod has the address %q, want %s", address, afterSourceVIP)
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name},
		Spec:       corev1.ServiceSpec{Selector: workload.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: 80}}},
	}
	e.Must(e.Client.Create(e.Ctx, service))
	e.Eventually("the Service's load balancer", func() error {
		if frontends := h.Sim.Dataplane().Frontends(); !slices.Contains(frontends[service.Spec.ClusterIP+":80/TCP"], address) {
			return fmt.Errorf("HNS has %v", frontends)
		}
		return nil
	})
}

func hnsObjects(e *labtest.Env, h *lab.Host) []string {
	e.T.Helper()
	objects := h.Sim.Networks()
	endpoints, err := h.Sim.Host().HNS.Endpoints()
	e.Must(err)
	for _, endpoint := range endpoints {
		objects = append(objects, "endpoint "+endpoint.Name)
	}
	for frontend := range h.Sim.Dataplane().Frontends() {
		objects = append(objects, "load balancer "+frontend)
	}
	return objects
}

func TestASimulatedKubeletStartsNoPodWithoutItsNetwork(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	e.Must(h.Sim.Host().HNS.DeleteNetwork("lab"))
	workload := lab.Workload(e.Pool+"-app", e.Pool, 1)
	e.Must(e.Client.Create(e.Ctx, workload))
	defer func() { e.Must(e.Client.Delete(e.Ctx, workload)) }()
	e.Eventually("a pod that says why it waits", func() error {
		pods := e.Pods(workload)
		if len(pods) == 0 || len(pods[0].Status.ContainerStatuses) == 0 {
			return errors.New("the kubelet has not seen one")
		}
		if state := pods[0].Status.ContainerStatuses[0].State; state.Waiting == nil {
			t.Fatalf("with no network the pod is %+v", state)
		}
		var events corev1.EventList
		e.Must(e.Client.List(e.Ctx, &events, client.MatchingFields{"involvedObject.name": pods[0].Name, "reason": "FailedCreatePodSandBox"}))
		if len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, "network lab") {
			t.Fatalf("the pod's Events are %v", events.Items)
		}
		return nil
	})

	h.Sim.PreloadExternalNetwork()
	e.Eventually("the workload", func() error { return e.CheckAvailable(e.Ctx, workload) })
}

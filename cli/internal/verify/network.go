package verify

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/podcheck"
)

const (
	labelServer = "casement.dev/verify-server"
	serverPort  = 8080
)

// startNetworkChecks runs a server on each node. Each node's clients then call their Service, by name and by address,
// and the next node's server.
func (r *run) startNetworkChecks(ctx context.Context, targets []target) error {
	var servers []*testPod
	for _, t := range targets {
		servers = append(servers, r.startServer(ctx, t))
	}
	if err := r.await(ctx); err != nil {
		return err
	}
	if servers = slices.DeleteFunc(servers, func(p *testPod) bool { return !p.Passed }); len(servers) == 0 {
		return nil
	}
	service := r.service()
	// It goes with that pod, should this process be killed.
	service.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: servers[0].pod.Name, UID: servers[0].pod.UID}}
	if err := r.create(ctx, service); err != nil {
		return fmt.Errorf("create the Service: %w", err)
	}
	for i, server := range servers {
		// Windows adds no search suffix to a name that has a dot.
		r.startClient(ctx, server.target, "dns", service.Name)
		r.startClient(ctx, server.target, "service", service.Spec.ClusterIP)
		peer := servers[(i+1)%len(servers)]
		r.startClient(ctx, server.target, "pod-to-pod", peer.pod.Status.PodIP).about = "to " + peer.Host
	}
	return nil
}

func (r *run) service() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.ChecksNamespace, Name: podcheck.NamePrefix + r.id, Labels: map[string]string{labelRun: r.id},
		},
		Spec: corev1.ServiceSpec{Selector: map[string]string{labelServer: r.id}, Ports: []corev1.ServicePort{{Port: serverPort}}},
	}
}

func (r *run) startServer(ctx context.Context, t target) *testPod {
	listens := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(serverPort)}}
	// Unlike netexec, serve-hostname runs no command for its callers.
	spec := probed(listens, "serve-hostname", "--port="+strconv.Itoa(serverPort))
	return r.start(ctx, t, "server", podcheck.New(map[string]string{labelServer: r.id}, spec, r.request(t, r.Image)))
}

// startClient connects in a readiness probe, so the kubelet tries again, and reports a failure's output in an Event.
func (r *run) startClient(ctx context.Context, t target, check, host string) *testPod {
	command := []string{"/agnhost", "connect", "--timeout=5s", net.JoinHostPort(host, strconv.Itoa(serverPort))}
	spec := probed(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: command}}, "pause")
	return r.start(ctx, t, check, podcheck.New(nil, spec, r.request(t, r.Image)))
}

func probed(handler corev1.ProbeHandler, args ...string) corev1.PodSpec {
	probe := &corev1.Probe{ProbeHandler: handler, PeriodSeconds: 3, TimeoutSeconds: 20}
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "agnhost", Args: args, ReadinessProbe: probe}}}
}
